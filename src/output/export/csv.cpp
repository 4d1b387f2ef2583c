#include <fmt/core.h>

#include "base/text.hpp"
#include "base/transformed.hpp"
#include "output/export/table.hpp"

namespace collsight {
namespace {

/// A spreadsheet runs a cell that begins with one of these as a formula, unless an apostrophe leads.
constexpr std::string_view kFormulaSigns = "=+-@";

struct CsvField {
  std::string operator()(std::nullptr_t /*unknown*/) const { return {}; }
  std::string operator()(bool value) const { return value ? "1" : "0"; }
  std::string operator()(auto number) const { return fmt::format("{}", number); }

  std::string operator()(std::string_view raw) const {
    std::string field;
    bool may_begin_cell = true;
    for (const char letter : printable(raw)) {
      if (may_begin_cell && kFormulaSigns.find(letter) != std::string_view::npos) field += '\'';
      field.append(letter == '"' ? 2 : 1, letter);
      // Where the list separator is a semicolon, a spreadsheet splits there, whatever our quotes say.
      may_begin_cell = letter == ';' || (may_begin_cell && (letter == ' ' || letter == '"'));
    }
    return field.find_first_of(",;\"") == std::string::npos ? field : '"' + field + '"';
  }
};

}  // namespace

void write_csv(const ExportTable& table, const TextSink& sink) {
  std::string line;
  const auto write_row = [&](ExportTable::Row row) {
    line.clear();
    for (const ExportTable::Cell& cell : row) line.append(std::visit(CsvField{}, cell)).push_back(',');
    line.back() = '\n';
    sink(line);
  };
  write_row(transformed(table.columns, [](std::string_view name) { return ExportTable::Cell(name); }));
  table.for_each_row(write_row);
}

}  // namespace collsight
