#include "base/table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/error.hpp"
#include "base/table_feed.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"
#include "base/units.hpp"

namespace collsight {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kHardBlank = "\u00a0";

/// Enough rows to meet a number that shows the decimal mark, and few enough to cost no time.
constexpr std::size_t kRowsToLearnFrom = 2000;

std::string column_key(std::string_view name) {
  std::string key = lowered(name);
  std::erase_if(key, [](char letter) {
    return std::string_view(" \t\r\n_-\xc2\xa0").find(letter) != std::string_view::npos;
  });
  return key;
}

bool could_be_blank(char letter) { return static_cast<signed char>(letter) <= ' '; }

std::string_view without_blanks(std::string_view cell) {
  if (cell.empty() || !(could_be_blank(cell.front()) || could_be_blank(cell.back()))) return cell;
  for (cell = trimmed(cell); cell.starts_with(kHardBlank); cell = trimmed(cell.substr(kHardBlank.size()))) {
  }
  while (cell.ends_with(kHardBlank)) cell = trimmed(cell.substr(0, cell.size() - kHardBlank.size()));
  return cell;
}

/// A spreadsheet's errors begin as comments do.
bool is_comment(std::string_view first_cell) {
  constexpr std::array kErrors{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
  return first_cell.starts_with('#') && std::ranges::count(kErrors, first_cell) == 0;
}

std::vector<std::string> names_missing(const std::vector<std::string_view>& required,
                                       const std::vector<std::string_view>& cells) {
  const std::vector<std::string> keys = transformed(cells, column_key);
  std::vector<std::string> missing(required.begin(), required.end());
  std::erase_if(missing,
                [&keys](const auto& name) { return std::ranges::count(keys, column_key(name)) > 0; });
  return missing;
}

}  // namespace

Table::Table(const std::filesystem::path& path, const std::vector<std::string_view>& required)
    : Table(path.string(), file_feed(path), required) {}

Table::Table(std::string name, Feed feed, const std::vector<std::string_view>& required)
    : name_(std::move(name)), feed_(utf8_feed(std::move(feed), name_)), buffer_(4 * kLongestRow, '\0') {
  // The cells point into it, so it must never move.
  unquoted_.reserve(buffer_.size());
  refill();
  find_header(required);
  learn_decimal_marks();
}

void Table::refill() {
  end_ -= cursor_.at;
  std::memmove(buffer_.data(), buffer_.data() + cursor_.at, end_);
  cursor_.at = 0;
  while (!drained_ && end_ + kLongestCharacter < buffer_.size()) {
    const std::size_t got = feed_(std::span(buffer_).subspan(end_, buffer_.size() - end_ - 1));
    end_ += got;
    drained_ = got == 0;
  }
  buffer_[end_] = '\n';
}

/// Adds the cell that opens at `quote`, and returns what follows its closing quote; null if it has none.
const char* Table::read_quoted(const char* quote) {
  const char* const end = buffer_.data() + end_;
  const std::size_t first = unquoted_.size();
  for (const char* at = quote + 1; at < end; ++at) {
    if (*at == '"' && *++at != '"') {
      cells_.push_back(without_blanks(std::string_view(unquoted_).substr(first)));
      return at;
    }
    if (*at == '\n' || (*at == '\r' && at[1] != '\n')) ++cursor_.line;
    unquoted_ += *at;
  }
  return nullptr;
}

/// Splits the row at the cursor. False if a quote is never closed.
bool Table::read_row() {
  const char* const start = buffer_.data() + cursor_.at;
  const char* at = start;
  const char separator = separator_;
  line_ = cursor_.line;
  cells_.clear();
  unquoted_.clear();
  // Files joined with `cat` have a mark at the start of each part.
  if (std::string_view(at, end_ - cursor_.at).starts_with(kByteOrderMark)) at += kByteOrderMark.size();
  for (;; ++at) {
    while (*at == ' ') ++at;
    const bool quoted = *at == '"';
    if (quoted) at = read_quoted(at);
    if (at == nullptr) return false;
    const char* const first = at;
    while (*at != separator && *at != '\n' && *at != '\r') ++at;
    const std::string_view bare = without_blanks({first, static_cast<std::size_t>(at - first)});
    if (!quoted) {
      cells_.push_back(bare);
    } else if (!bare.empty()) {
      const std::size_t from = static_cast<std::size_t>(cells_.back().data() - unquoted_.data());
      cells_.back() = std::string_view(unquoted_.append(bare)).substr(from);
    }
    if (*at != separator) break;
  }
  at += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
  cursor_ = {std::min(cursor_.at + static_cast<std::size_t>(at - start), end_), cursor_.line + 1};
  return true;
}

void Table::find_header(const std::vector<std::string_view>& required) {
  const std::string_view whole(buffer_.data(), end_);
  if (trimmed(whole).empty()) throw Error("{}: is empty", name_);
  if (whole.substr(0, 4096).find('\0') != std::string_view::npos) {
    throw Error("{}: is not a table of text; save it as CSV in UTF-8", name_);
  }
  std::string separators = ",;\t";
  std::vector<std::string> fewest(required.begin(), required.end());
  std::size_t nearest_line = 0;
  for (Cursor row; row.at < std::min(end_, kLongestRow) && row.line <= kMostRowsAboveHeader + 1;) {
    const std::size_t length = std::min(whole.find_first_of("\r\n", row.at), end_) - row.at;
    const std::string_view line = whole.substr(row.at, length);
    if (const std::size_t said = lowered(line.substr(0, 9)).find("sep="); said < 5 && said + 4 < length) {
      separators.insert(0, 1, line[said + 4]);
    }
    for (const char separator : separators) {
      separator_ = separator;
      cursor_ = row;
      if (!read_row()) continue;
      std::vector<std::string> missing = names_missing(required, cells_);
      if (missing.empty()) {
        header_.assign(cells_.begin(), cells_.end());
        header_line_ = line_;
        return;
      }
      if (missing.size() >= fewest.size()) continue;
      fewest = std::move(missing);
      nearest_line = line_;
    }
    row = {row.at + length + (whole.substr(row.at + length).starts_with("\r\n") ? 2 : 1), row.line + 1};
  }
  if (nearest_line == 0) {
    throw Error("{}: no header in the first {} lines; expected the columns {}", name_, kMostRowsAboveHeader,
                joined(fewest, ", "));
  }
  throw Error("{}:{}: the header has no column {}", name_, nearest_line, joined(fewest, ", no column "));
}

void Table::learn_decimal_marks() {
  marks_.resize(header_.size());
  const Cursor first = cursor_;
  const std::size_t whole_rows_end = drained_ ? end_ : end_ - kLongestRow;
  for (std::size_t row = 0; row < kRowsToLearnFrom && cursor_.at < whole_rows_end && read_row(); ++row) {
    for (std::size_t column = 0; column < marks_.size(); ++column) marks_[column].learn(text(column));
  }
  cursor_ = first;
  line_ = header_line_;
  cells_.clear();
}

std::optional<std::size_t> Table::find(std::string_view name) const {
  const auto named = [key = column_key(name)](const std::string& title) { return column_key(title) == key; };
  if (std::ranges::count_if(header_, named) > 1) {
    throw Error("{}:{}: the header has the column {} twice", name_, header_line_, name);
  }
  const auto found = std::ranges::find_if(header_, named);
  if (found == header_.end()) return std::nullopt;
  return found - header_.begin();
}

std::size_t Table::column(std::string_view name) const {
  if (const std::optional<std::size_t> found = find(name)) return *found;
  throw Error("{}:{}: the header has no column {}", name_, header_line_, name);
}

bool Table::is_filler() const {
  if (cells_[0].empty() && std::ranges::all_of(cells_, &std::string_view::empty)) return true;
  if (cells_.size() == 1 && cells_[0] == "```") return true;
  return is_comment(cells_[0]) || std::ranges::equal(cells_, header_);
}

bool Table::next() {
  do {
    if (!drained_ && end_ - cursor_.at <= kLongestRow + 1) refill();
    if (cursor_.at == end_) return false;
    const std::size_t start = cursor_.at;
    if (!read_row()) throw Error("{}: a quote opens here and never closes", place());
    if (cursor_.at - start > kLongestRow) {
      throw Error("{}: the row is longer than the limit of {}", place(), show_bytes(kLongestRow));
    }
  } while (is_filler());
  while (cells_.size() > header_.size() && cells_.back().empty()) cells_.pop_back();
  if (cells_.size() > header_.size()) {
    throw Error("{}: {} cells under a header of {}{}", place(), cells_.size(), header_.size(),
                separator_ == ',' ? "; put quotes around a cell that has a comma in it" : "");
  }
  return true;
}

std::optional<double> Table::number(std::size_t column) const {
  if (separator_ == ',' && column < marks_.size() && !marks_[column].comma) {
    if (const std::optional<double> plain = to_number<double>(text(column))) return plain;
  }
  return formatted_number(column, false);
}

std::optional<double> Table::formatted_number(std::size_t column, bool whole) const {
  const std::optional<double> with_point = number_with_mark(text(column), '.');
  const std::optional<double> with_comma = number_with_mark(text(column), ',');
  if (!with_point || !with_comma) return with_point ? with_point : with_comma;
  if (*with_point == *with_comma || std::isnan(*with_point)) return with_point;

  DecimalMarks marks = marks_[column];
  if (!marks.decided()) {
    marks = {std::ranges::any_of(marks_, &DecimalMarks::point),
             std::ranges::any_of(marks_, &DecimalMarks::comma)};
  }
  if (marks.decided()) return marks.point ? with_point : with_comma;
  if (whole && *with_point != std::floor(*with_point)) return with_comma;
  if (whole && *with_comma != std::floor(*with_comma)) return with_point;
  if (separator_ != ';' && !marks.comma && *with_point < *with_comma) return with_point;
  throw Error(R"({}: {} "{}" may mean {} or {}; write the numbers with a decimal point and no thousands )"
              "separator, with commas between the cells",
              place(), printable(header_[column]), text(column), *with_point, *with_comma);
}

std::optional<std::int64_t> Table::integer(std::size_t column) const {
  if (const std::optional<std::int64_t> plain = to_number<std::int64_t>(text(column))) return plain;
  const std::optional<double> value = formatted_number(column, true);
  if (!value || *value != std::floor(*value) || std::abs(*value) > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::string Table::place() const { return fmt::format("{}:{}", name_, line_); }

}  // namespace collsight
