#include "output/export/formats.hpp"

#include <algorithm>
#include <array>

#include "base/draft.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

using namespace std::string_view_literals;

bool is_csv_export(std::string_view text) {
  const Trace no_trace;
  const Measurements no_measurements;
  return std::ranges::any_of(export_tables(&no_trace, &no_measurements), [text](const ExportTable& table) {
    std::string header;
    write_csv(table, [&header](std::string_view line) { header = line; });
    // Later releases add columns at the end, so half of a header tells.
    return text.starts_with(std::string_view(header).substr(0, header.size() / 2));
  });
}

/// SQLite counts a file's transactions in bytes 24 to 27, and an export has two. After more, the database may
/// hold the user's own tables.
bool is_unchanged_database(std::string_view text) { return text.substr(24, 4) == "\0\0\0\2"sv; }

constexpr std::string_view kSetupTable = "CREATE TABLE setup (\n  kind TEXT,\n  name TEXT,\n  value TEXT\n)";
/// It clears the state of sequence 2.
constexpr std::string_view kFirstPacket = "\x0a\x04\x68\x01\x50\x02";

constexpr auto kExportFormats = std::to_array<ExportFormat>({
    {"csv", {"a table", ".csv", "", "", is_csv_export}},
    {"json", {"a table", ".json", R"({"schema":"collsight.export/)"}},
    {"perfetto", {"a trace", ".pftrace .perfetto-trace", kFirstPacket, "rank "}},
    {"sqlite",
     {"an unchanged database", ".db .sqlite .sqlite3", "SQLite format 3", kSetupTable,
      is_unchanged_database}},
});

}  // namespace

const ExportFormat& export_format(std::string_view name, const std::filesystem::path& output) {
  const std::string ending = lowered(output.extension().string());
  for (const ExportFormat& format : kExportFormats) {
    if (name.empty() ? std::ranges::count(split(format.file.endings, ' '), ending) > 0 : name == format.name)
      return format;
  }
  return kExportFormats.front();
}

void write_export(const ExportFormat& format, const TraceWindows& windows,
                  std::span<const ExportTable> tables, const std::filesystem::path& output) {
  if (format.name == "sqlite") return write_sqlite(tables, output);
  std::optional<Draft> draft;
  if (!output.empty()) draft.emplace(output);
  const TextSink sink = [&draft](std::string_view text) {
    if (draft) return draft->append(text);
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size())
      throw Error("cannot write the output: {}", last_system_error());
  };
  if (format.name == "perfetto") write_perfetto(windows, sink);
  if (format.name == "csv") write_csv(tables.front(), sink);
  if (format.name == "json") write_json(tables.front(), sink);
  if (draft) draft->publish();
}

}  // namespace collsight
