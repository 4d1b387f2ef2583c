// The tables of a long run, whose rows are made a window at a time.
#include "trace/windows.hpp"

#include "analysis/iterations/long_loops.hpp"
#include "output/export/cells.hpp"

namespace collsight {

namespace {

/// With `held`, each overlaps the one before.
TraceWindows reading(RecordedJob& job, std::vector<TimeSpan> windows, TimeSpans held = {}) {
  return {[&job, windows = std::move(windows), held = std::move(held)](const WindowVisit& visit) {
            for (const TimeSpan& window : windows)
              visit(job.read(with_overlap(job, window, held)), window.until != Nanos::max());
          },
          job.calls()};
}

}  // namespace

TraceWindows one_window(const Trace& trace) {
  return {[&trace](const WindowVisit& visit) { visit(trace, false); }};
}

TraceWindows windows_of(RecordedJob& job, const TimeSpan& span) {
  return reading(job, plan_windows(job, within(job.held_by_any(), span)).windows);
}

std::vector<ExportTable> window_tables(RecordedJob& job, const TimeSpan& span) {
  const TimeSpans whole = within(job.held_by_all(), span);
  const std::vector<TimeSpan> of_all_ranks = plan_windows(job, whole).windows;
  const TraceWindows all =
      job.held_by_any() == job.held_by_all() ? reading(job, of_all_ranks) : windows_of(job, span);
  const TraceWindows last =
      of_all_ranks.empty() ? one_window(job.outline()) : reading(job, {of_all_ranks.back()});

  std::vector<ExportTable> tables = export_tables(&job.outline(), nullptr);
  for (std::size_t at = 0; at < tables.size(); ++at) {
    const std::string_view kind = tables[at].kind;
    const bool is_of_events = kind != "ranks" && kind != "settings" && kind != "members";
    tables[at].for_each_row = [at, windows = is_of_events ? all : last](const cells::RowVisit& visit) {
      windows.for_each([&](const Trace& trace, bool /*cut_off*/) {
        export_tables(&trace, nullptr)[at].for_each_row(visit);
      });
    };
    if (kind == "iterations") tables[at] = iterations_table(reading(job, of_all_ranks, whole));
  }
  return tables;
}

}  // namespace collsight
