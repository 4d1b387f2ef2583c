#include "analysis/iterations/job_model.hpp"

#include <algorithm>
#include <set>

namespace collsight {
namespace {

bool has_one_clock(const Trace& trace, const JobGraph& graph) {
  return std::ranges::none_of(graph.meetings(), &Meeting::alone) &&
         std::ranges::all_of(trace.clocks, [](const HostClock& clock) { return clock.error.has_value(); });
}

bool has_nearly_all_times(const Matches& matches, const Unseen& unseen) {
  constexpr double kMostUnseenShare = 0.1;
  const auto timed = std::ranges::count_if(matches.all(), &Match::timed);
  // Calls that set a job up are often untimed.
  constexpr std::ptrdiff_t kAtSetUp = 4;
  return matches.sample() == 1 && known(matches.steady_from()) &&
         10 * (timed + kAtSetUp) >= 9 * std::ssize(matches.all()) &&
         share(unseen.unsampled(), unseen.run_time()) < kMostUnseenShare;
}

}  // namespace

JobModel::JobModel(const Trace& run, const Matches& matched, bool has_loop)
    : trace(run),
      matches(matched),
      loop(has_loop ? find_loop(trace, matches) : std::nullopt),
      paces(loop ? find_paces(*loop) : Paces{}),
      layout(find_layout(trace, loop)),
      graph(trace, matches, layout, loop),
      work(graph, loop),
      unseen(trace, matches),
      is_whole(has_nearly_all_times(matches, unseen) && has_one_clock(trace, graph)) {}

int processes_on_a_gpu(const Trace& trace) {
  std::map<std::string_view, std::set<int>> processes;
  std::size_t most = 1;
  for (const Rank& rank : trace.ranks) {
    if (rank.gpu.empty()) continue;
    processes[rank.gpu].insert(rank.pid);
    most = std::max(most, processes[rank.gpu].size());
  }
  return static_cast<int>(most);
}

}  // namespace collsight
