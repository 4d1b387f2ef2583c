#include "workflows/bench/traffic_matrix.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/take_line.hpp"
#include "base/text.hpp"

namespace collsight::measure {
namespace {

/// Some 2,500 ranks.
constexpr Bytes kLargestMatrixFile = Bytes{64} << 20U;
/// A sum over all ranks cannot overflow.
constexpr double kMostBytesToAPeer = 0x1p48;

std::vector<Bytes> matrix_row(std::string_view line, double scale) {
  // With any other separator, a comma is part of a number, and whether "1,024" is 1 or 1024 is unknown.
  const std::string_view inner = trimmed(line);
  const bool commas =
      inner.find_first_of("\t;") == std::string_view::npos &&
      (inner.find(' ') == std::string_view::npos || inner.find(", ") != std::string_view::npos);
  const char* separators = commas ? " ,\"" : " \t;\"";
  std::vector<Bytes> row;
  for (std::size_t at = inner.find_first_not_of(separators); at != std::string_view::npos;) {
    const std::size_t end = inner.find_first_of(separators, at);
    const std::string_view word = inner.substr(at, end - at);
    const std::optional<double> bytes = to_number<double>(word);
    // "4.096" may be 4096. Only a scale makes a fraction of a byte worth writing.
    const bool ambiguous =
        scale == 1 && word.size() > 4 && word.size() < 8 && word[word.size() - 4] == '.' && bytes >= 1;
    if (!bytes || ambiguous || !(*bytes >= 0 && *bytes * scale <= kMostBytesToAPeer))
      throw Error("\"{:.40}\" is not a number of bytes; write plain numbers, as in 1024", printable(word));
    row.push_back(static_cast<Bytes>(*bytes * scale));
    at = inner.find_first_not_of(separators, end);
  }
  return row;
}

}  // namespace

std::vector<std::vector<Bytes>> read_traffic_matrix(const std::filesystem::path& file, double scale) {
  std::string content = read_file(file, kLargestMatrixFile);
  if (content.find('\0') != std::string::npos)
    throw Error("{}: not plain text; save it as UTF-8", file.string());
  if (content.starts_with("\xEF\xBB\xBF")) content.erase(0, 3);
  std::vector<std::vector<Bytes>> matrix;
  const char line_end = content.find('\n') == std::string::npos ? '\r' : '\n';
  std::string_view rest = content;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = take_line(rest, line_end);
    try {
      std::vector<Bytes> row = matrix_row(line.substr(0, line.find('#')), scale);
      if (row.empty()) continue;
      if (!matrix.empty() && row.size() != matrix.front().size())
        throw Error("{}, but the first row has {}", counted(row.size(), "number"), matrix.front().size());
      matrix.push_back(std::move(row));
    } catch (const Error& error) {
      throw Error("{}:{}: {}", file.string(), number, error.what());
    }
  }
  if (matrix.empty() || matrix.size() != matrix.front().size()) {
    throw Error("{}: {} of {}; a traffic matrix has a row and a column for each rank", file.string(),
                counted(matrix.size(), "row"), counted(matrix.empty() ? 0 : matrix.front().size(), "number"));
  }
  return matrix;
}

}  // namespace collsight::measure
