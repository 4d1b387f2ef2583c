#include "workflows/lab/row.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/take_line.hpp"
#include "base/text.hpp"

namespace collsight::lab {

std::optional<double> as_number(std::string_view text) {
  const std::optional<double> value = to_number<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<double> number(const Row& row, std::string_view name) { return as_number(field(row, name)); }

std::string number_text(double value) {
  if (value == std::round(value)) return fmt::format("{:.0f}", value);
  return std::abs(value) < 0.1 ? fmt::format("{:.3g}", value) : fmt::format("{:.3f}", value);
}

void write_rows(const std::filesystem::path& file, std::span<const Row> rows) {
  std::string text;
  for (const Row& row : rows) {
    for (const auto& [name, value] : row) text += name + '=' + printable(value) + '\t';
    if (!row.empty()) text.pop_back();
    text += '\n';
  }
  write_file(file, text);
}

std::vector<Row> read_rows(const std::filesystem::path& file) {
  constexpr Bytes kLongestFile = Bytes{256} << 20U;
  constexpr std::size_t kMostRows = 1 << 20;
  const std::string text = read_file(file, kLongestFile);
  std::vector<Row> rows;
  for (std::string_view rest = text; !rest.empty();) {
    if (rows.size() == kMostRows)
      throw Error("{}: more than {} lines, which is the limit", file.string(), kMostRows);
    const std::string_view line = take_line(rest);
    Row& row = rows.emplace_back();
    if (line.empty()) continue;
    for (const std::string_view pair : split(line, '\t')) {
      const std::size_t equals = pair.find('=');
      if (equals == std::string_view::npos) {
        throw Error("{}:{}: damaged: expected NAME=VALUE; remove the file", file.string(), rows.size());
      }
      row.emplace(pair.substr(0, equals), pair.substr(equals + 1));
    }
  }
  if (!text.ends_with('\n')) throw Error("{}: cut short; remove the file", file.string());
  return rows;
}

}  // namespace collsight::lab
