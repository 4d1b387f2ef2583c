// The tables of a long run, whose rows are made a window at a time.
#include "trace/windows.hpp"

#include "analysis/iterations/long_loops.hpp"
#include "output/export/cells.hpp"

namespace collsight {

TraceWindows windows_of(RecordedJob& job, const TimeSpan& span) {
  return [&job, windows = plan_windows(job, within(job.held_by_any(), span))](const WindowVisit& visit) {
    for (const TimeSpan& window : windows) visit(job.read(window), window.until != Nanos::max());
  };
}

std::vector<ExportTable> window_tables(RecordedJob& job, const TimeSpan& span) {
  const TimeSpans whole = within(job.held_by_all(), span);
  const std::vector<TimeSpan> of_all_ranks = plan_windows(job, whole);
  const TraceWindows all = windows_of(job, span);
  const TraceWindows overlapping = [&job, whole, of_all_ranks](const WindowVisit& visit) {
    for (const TimeSpan& window : of_all_ranks)
      visit(job.read(with_overlap(job, window, whole)), window.until != Nanos::max());
  };
  const TraceWindows last = [&job, of_all_ranks](const WindowVisit& visit) {
    visit(of_all_ranks.empty() ? job.outline() : job.read(of_all_ranks.back()), false);
  };

  std::vector<ExportTable> tables = export_tables(&job.outline(), nullptr);
  for (std::size_t at = 0; at < tables.size(); ++at) {
    const std::string_view kind = tables[at].kind;
    const bool is_of_events = kind != "ranks" && kind != "settings" && kind != "members";
    tables[at].for_each_row = [at, windows = is_of_events ? all : last](const cells::RowVisit& visit) {
      windows([&](const Trace& trace, bool /*cut_off*/) {
        export_tables(&trace, nullptr)[at].for_each_row(visit);
      });
    };
    if (kind == "iterations") tables[at] = iterations_table(overlapping);
  }
  return tables;
}

}  // namespace collsight
