// Measurements and traces as flat rows, for the writers of CSV, JSON and SQLite. docs/export.md lists the
// columns.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "trace/benchmark_run.hpp"
#include "trace/recorded_job.hpp"

namespace collsight {

/// "rank" and "host", from "rank INTEGER, host TEXT".
std::vector<std::string_view> column_names(std::string_view schema);

/// Rows are made as they are written: a trace can have many millions.
struct ExportTable {
  /// The first kind stands for unknown. A `double` is finite.
  using Cell = std::variant<std::nullptr_t, bool, std::int64_t, std::uint64_t, double, std::string_view>;
  using Row = std::span<const Cell>;

  std::string_view kind;
  std::map<std::string, std::string> setup;  ///< What holds for all rows.
  std::string_view schema;                   ///< As in SQL.
  std::function<void(const std::function<void(Row)>&)> for_each_row;
  std::vector<std::string_view> columns = column_names(schema);
};

/// Visits a trace a window at a time, in order. One that is `cut_off` ends before the run does.
using WindowVisit = std::function<void(const Trace& window, bool cut_off)>;
struct TraceWindows {
  std::function<void(const WindowVisit&)> for_each;
  CallCount calls;  ///< Of the whole run, if that is more than one window.
};

/// It refers to the trace.
TraceWindows one_window(const Trace& trace);

/// Every event of a long run that is still kept, once. It refers to the job, as do the tables.
TraceWindows windows_of(RecordedJob& job, const TimeSpan& span);
std::vector<ExportTable> window_tables(RecordedJob& job, const TimeSpan& span);

/// The windows may overlap.
ExportTable iterations_table(TraceWindows windows);

/// A row for each sample. The table refers to its source, as do the next.
ExportTable export_table(const Measurements& measurements, std::span<const BenchmarkRun> runs = {});

/// A row for each rank's part in a collective, and for each send and receive.
ExportTable export_table(const Trace& trace);

/// The ops that have a row there.
std::vector<const Op*> exported_ops(const Communicator& comm, const Member& member);

/// All else that a trace holds: its ranks, settings, proxy steps, socket calls, GPU work and threads.
std::vector<ExportTable> detail_tables(const Trace& trace);

/// A job's iterations, and the members of its communicators with their roles.
std::vector<ExportTable> iteration_tables(const Trace& trace);

/// All of these, for either source that is not null.
std::vector<ExportTable> export_tables(const Trace* trace, const Measurements* measurements,
                                       std::span<const BenchmarkRun> runs = {});

/// What a kernel, copy, memset or range is called in exports.
std::string_view activity_name(format::Activity kind);

/// Takes the output piece by piece.
using TextSink = std::function<void(std::string_view)>;

void write_csv(const ExportTable& table, const TextSink& sink);
void write_json(const ExportTable& table, const TextSink& sink);

/// A database with these tables, and `setup` for what holds for all rows of each.
void write_sqlite(std::span<const ExportTable> tables, const std::filesystem::path& path);

}  // namespace collsight
