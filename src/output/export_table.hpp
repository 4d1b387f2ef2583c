// Measurements and traces as flat rows, for the writers of CSV and JSON. docs/report.md lists the columns.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "model/measurements.hpp"
#include "trace/trace.hpp"

namespace collsight {

/// Rows are made as they are written: a trace can have many millions.
struct ExportTable {
  /// The first kind stands for unknown. A `double` is finite.
  using Cell = std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string_view>;
  using Row = std::span<const Cell>;

  std::string_view kind;
  std::map<std::string, std::string> setup;  ///< What holds for all rows.
  std::vector<std::string_view> columns;
  std::function<void(const std::function<void(Row)>&)> for_each_row;
};

/// A row for each sample. The table refers to its source, as does the next.
ExportTable export_table(const Measurements& measurements);

/// A row for each rank's part in a collective, and for each send and receive.
ExportTable export_table(const Trace& trace);

/// Takes the output piece by piece.
using TextSink = std::function<void(std::string_view)>;

void write_csv(const ExportTable& table, const TextSink& sink);
void write_json(const ExportTable& table, const TextSink& sink);

}  // namespace collsight
