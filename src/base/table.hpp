// Reads a table of text, row by row, as people and spreadsheets really save it: UTF-8 or UTF-16, any line
// ending, commas, semicolons or tabs, quotes, titles above the header, empty rows, and decimal commas.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/table_number.hpp"

namespace collsight {

/// Puts the next bytes of a file into its argument and returns how many; 0 at the end.
using Feed = std::function<std::size_t(std::span<char>)>;

class Table {
 public:
  static constexpr std::size_t kLongestRow = 256 << 10;
  static constexpr std::size_t kMostRowsAboveHeader = 100;

  /// The header is the first row that has all the `required` names. In a name, letter case, blanks, `_` and
  /// `-` make no difference.
  Table(const std::filesystem::path& path, const std::vector<std::string_view>& required);
  Table(std::string name, Feed feed, const std::vector<std::string_view>& required);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  /// As `find`, but a missing column is an error.
  [[nodiscard]] std::size_t column(std::string_view name) const;

  /// Moves to the next row, past empty rows, `#` comments and repeats of the header. False at the end.
  bool next();

  /// A cell, without quotes and outer blanks, valid until `next`. A short row's last cells are empty.
  [[nodiscard]] std::string_view text(std::size_t column) const {
    return column < cells_.size() ? cells_[column] : std::string_view();
  }

  /// Empty where the cell holds no such number; NaN and infinity count as numbers. A cell such as 1,024 is
  /// read as the rest of the table writes its numbers, and is an error where the rest does not show that.
  [[nodiscard]] std::optional<double> number(std::size_t column) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::size_t column) const;

  /// The line on which the row begins, from 1; and "sweep.csv:14", to begin a message.
  [[nodiscard]] std::size_t line() const { return line_; }
  [[nodiscard]] std::string place() const;

 private:
  struct Cursor {
    std::size_t at = 0;
    std::size_t line = 1;
  };

  void refill();
  bool read_row();
  const char* read_quoted(const char* quote);
  void find_header(const std::vector<std::string_view>& required);
  void learn_decimal_marks();
  [[nodiscard]] bool is_filler() const;
  [[nodiscard]] std::optional<double> formatted_number(std::size_t column, bool whole) const;

  std::string name_;
  Feed feed_;
  std::string buffer_;  ///< Holds at least a whole row past the cursor, and a line feed at `end_`.
  std::size_t end_ = 0;
  bool drained_ = false;
  Cursor cursor_;
  char separator_ = ',';
  std::vector<std::string> header_;
  std::size_t header_line_ = 0;
  std::vector<DecimalMarks> marks_;  ///< Seen in each column.

  std::size_t line_ = 0;
  std::vector<std::string_view> cells_;
  std::string unquoted_;
};

}  // namespace collsight
