// The tables of a job's iterations and layout.
#include "analysis/iterations/layout.hpp"
#include "analysis/iterations/long_loops.hpp"
#include "output/export/cells.hpp"

namespace collsight {
namespace cells {
namespace {

constexpr std::string_view kIterationColumns =
    "iteration INTEGER, start_us REAL, duration_us REAL, source TEXT";

constexpr std::string_view kMemberColumns =
    "comm TEXT, comm_name TEXT, comm_size INTEGER, role TEXT, rank INTEGER, comm_rank INTEGER, stage INTEGER";

void visit_iterations(const TraceWindows& windows, const RowVisit& visit) {
  LoopJoiner joiner(windows.calls);
  windows.for_each([&](const Trace& trace, bool cut_off) {
    const std::optional<Loop> loop = find_loop(trace, Matches(trace));
    if (!loop) return;
    const NewIterations fresh = joiner.add(*loop, cut_off);
    for (std::size_t at = fresh.first; at < fresh.end; ++at) {
      visit(RowOf<kIterationColumns>{std::uint64_t{fresh.number + at - fresh.first}, micros(loop->bounds[at]),
                                     micros(loop->times[at]), name(loop->source)});
    }
  });
}

void visit_members(const Trace& trace, const RowVisit& visit) {
  const Layout layout = find_layout(trace, find_loop(trace, Matches(trace)));
  for (std::size_t at = 0; at < trace.communicators.size(); ++at) {
    const Communicator& comm = trace.communicators[at];
    const std::string id = show_comm(comm.id);
    for (const Member& member : comm.members) {
      visit(RowOf<kMemberColumns>{text(id), text(comm.name), whole(comm.size),
                                  only_if(layout.roles[at] != Role::unknown, name(layout.roles[at])),
                                  whole(member.rank), whole(member.comm_rank),
                                  whole(layout.stage[trace.index_of(member.rank)] + 1)});
    }
  }
}

}  // namespace
}  // namespace cells

ExportTable iterations_table(TraceWindows windows) {
  using namespace cells;
  return {"iterations", {}, kIterationColumns, [windows = std::move(windows)](const RowVisit& visit) {
            visit_iterations(windows, visit);
          }};
}

std::vector<ExportTable> iteration_tables(const Trace& trace) {
  using namespace cells;
  return {iterations_table(one_window(trace)),
          {"members", {}, kMemberColumns, [&trace](const RowVisit& visit) { visit_members(trace, visit); }}};
}

}  // namespace collsight
