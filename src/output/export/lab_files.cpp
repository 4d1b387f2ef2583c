// The files of a study: its CSV tables, manifest.txt, summary.md and report.html.
#include "model/file_kinds.hpp"
#include "output/export/formats.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "output/export/table.hpp"
#include "output/html/report.hpp"
#include "output/text/lab.hpp"

namespace collsight {
namespace {

/// Only a negative number needs to be one: as text it would be taken for a formula, and guarded.
ExportTable::Cell lab_cell(const std::string& text) {
  const std::optional<double> value = text.starts_with('-') ? lab::as_number(text) : std::nullopt;
  return value ? ExportTable::Cell(*value) : ExportTable::Cell(std::string_view(text));
}

std::string lab_csv(const lab::StudyTable& table) {
  const auto for_each_row = [&table](const std::function<void(ExportTable::Row)>& take) {
    std::vector<ExportTable::Cell> cells(table.headings.size());
    for (const std::vector<std::string>& row : table.rows) {
      std::ranges::transform(row, cells.begin(), lab_cell);
      take(cells);
    }
  };
  std::string text;
  write_csv({.for_each_row = for_each_row, .columns = {table.headings.begin(), table.headings.end()}},
            [&text](std::string_view line) { text += line; });
  return text;
}

/// `text` as itself in Markdown, also inside a table. An underscore within a word is no markup.
std::string in_markdown(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text)) {
    const bool begins_word = safe.empty() || std::isalnum(static_cast<unsigned char>(safe.back())) == 0;
    if (std::string_view("\\`*[]<|&~").find(letter) != std::string_view::npos ||
        (letter == '_' && begins_word))
      safe += '\\';
    safe += letter;
  }
  return safe;
}

std::string markdown_table(const TextRows& rows, std::size_t first_numeric) {
  std::string text = "\n";
  for (const std::vector<std::string>& row : rows) {
    for (const std::string& cell : row) text += "| " + in_markdown(cell) + ' ';
    text += "|\n";
    if (&row != &rows.front()) continue;
    for (std::size_t at = 0; at < row.size(); ++at) text += at < first_numeric ? "|---" : "|---:";
    text += "|\n";
  }
  return text;
}

std::string lab_summary(const lab::Results& results) {
  std::string text = fmt::format("# {}\n\n{}\n\n{}\n\n", in_markdown(results.study->title),
                                 in_markdown(lab_verdict(results)), in_markdown(lab_setting(results)));
  for (const lab::PartResults& part : results.parts)
    text += fmt::format("- {}: {}\n", in_markdown(part.part->counted_as), part.tables.front().rows.size());
  for (const lab::FailedRun& run : results.failures) text += "- " + in_markdown(failure_text(run)) + '\n';
  if (!results.checks.empty()) text += "\n## Checks\n" + markdown_table(check_rows(results), 4);
  for (const lab::PartResults& part : results.parts) {
    if (part.effects.empty()) continue;
    text += fmt::format("\n## {}\n", in_markdown(part.part->title));
    text += markdown_table(effect_rows(part, LabDigits::exact), 1);
    if (!part.part->about.empty()) text += '\n' + in_markdown(in_one_line(part.part->about)) + '\n';
  }
  return text;
}

/// A resumed run writes its results again. Its own earlier ones begin with the same column, key or title.
void write_result(const std::filesystem::path& file, std::string_view text) {
  require_replaceable(file, {"a study's results", ".csv .md", text.substr(0, text.find_first_of(",=\n"))});
  write_file(file, text);
}

}  // namespace

void write_lab_files(const lab::Results& results) {
  for (const lab::PartResults& part : results.parts) {
    for (const lab::StudyTable& table : part.tables)
      write_result(results.folder / table.file, lab_csv(table));
  }
  std::string manifest;
  for (const auto& [key, value] : lab::manifest_of(results)) manifest += key + '=' + printable(value) + '\n';
  write_result(results.folder / "manifest.txt", manifest);
  write_result(results.folder / "summary.md", lab_summary(results));
  require_replaceable(results.folder / kLabReport, kPageFile);
  write_file(results.folder / kLabReport, lab_report(results));
}

}  // namespace collsight
