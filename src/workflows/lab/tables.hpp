// The CSV files of a part: which columns each has, and its cells.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "workflows/lab/row.hpp"

namespace collsight::lab {

struct TomlNode;
struct StudyPart;
class KnownFields;

struct StudyColumn {
  /// Sums up a field's values in a group of rows.
  using Function = std::string (*)(std::span<const std::string_view> values);

  std::string heading;
  std::string source;           ///< A field's name, or a number for every row.
  Function function = nullptr;  ///< None for a plain column.
};

struct TableShape {
  std::string file;
  std::vector<StudyColumn> columns;
  bool of_threads = false;  ///< Whether its rows are looks at threads, rather than measurements.
};

/// `entry` is `"FILE.csv" = "COLUMN, HEADING=FIELD, HEADING=FUNCTION(FIELD)"`.
TableShape parse_table(const TomlNode& entry, const KnownFields& known);

/// For a part that names none: its measurements, their summary, and its threads if it looks at them.
std::vector<TableShape> usual_tables(const StudyPart& part, const KnownFields& known);

struct StudyTable {
  std::string file;
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows;  ///< An unknown cell is empty.
  bool groups = false;  ///< Whether it has a row for each group that agrees in its plain columns.
};

/// Groups come in the order of their cells, with cases in the part's order.
StudyTable fill_table(const TableShape& shape, const StudyPart& part, std::span<const Row> rows);

}  // namespace collsight::lab
