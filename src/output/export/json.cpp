#include "output/json/json.hpp"
#include "output/export/table.hpp"

namespace collsight {
namespace {

std::string_view without_end(std::string_view text, std::string_view end) {
  return text.substr(0, text.size() - end.size());
}

}  // namespace

void write_json(const ExportTable& table, const TextSink& sink) {
  constexpr std::string_view kClosing = "]}\n";
  Json head = json_document("export");
  head["kind"] = table.kind;
  head["setup"] = table.setup;
  head["rows"] = Json::array();
  sink(without_end(json_line(head), kClosing));

  Json object;
  table.for_each_row([&](ExportTable::Row row) {
    sink(object.is_null() ? "\n" : ",\n");
    for (std::size_t at = 0; at < row.size(); ++at)
      std::visit([&](auto cell) { object[table.columns[at]] = cell; }, row[at]);
    sink(without_end(json_line(object), "\n"));
  });
  sink(kClosing);
}

}  // namespace collsight
