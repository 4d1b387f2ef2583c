// The tables of a job's iterations and layout.
#include "analysis/iterations/layout.hpp"
#include "output/export/cells.hpp"

namespace collsight {
namespace cells {
namespace {

constexpr std::string_view kIterationColumns =
    "iteration INTEGER, start_us REAL, duration_us REAL, source TEXT";

constexpr std::string_view kMemberColumns =
    "comm TEXT, comm_name TEXT, comm_size INTEGER, role TEXT, rank INTEGER, comm_rank INTEGER, stage INTEGER";

void visit_iterations(const Trace& trace, const RowVisit& visit) {
  const std::optional<Loop> loop = find_loop(trace, Matches(trace));
  for (std::size_t at = 0; loop && at < loop->count(); ++at) {
    visit(RowOf<kIterationColumns>{std::uint64_t{at}, micros(loop->bounds[at]), micros(loop->times[at]),
                                   name(loop->source)});
  }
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

std::vector<ExportTable> iteration_tables(const Trace& trace) {
  using namespace cells;
  return {{"iterations",
           {},
           kIterationColumns,
           [&trace](const RowVisit& visit) { visit_iterations(trace, visit); }},
          {"members", {}, kMemberColumns, [&trace](const RowVisit& visit) { visit_members(trace, visit); }}};
}

}  // namespace collsight
