#include "analysis/iterations/iterations.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/iterations/what_if.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

Nanos steady_median(const Loop& loop, std::span<const Nanos> times) {
  return from_us(median(transformed(times.subspan(loop.first_steady), to_us)));
}

std::size_t typical_of(const Loop& loop, IterationRange range) {
  std::vector<std::size_t> numbers(range.end - range.first);
  std::iota(numbers.begin(), numbers.end(), range.first);
  const auto middle = numbers.begin() + range.size() / 2;
  std::ranges::nth_element(numbers, middle, {}, [&loop](std::size_t at) { return loop.times[at]; });
  return *middle;
}

void find_lightest(std::span<const std::size_t> peers, std::span<const RankLoad> loads, Iterations& summary) {
  const Nanos usual =
      lower_median(transformed(peers, [loads](std::size_t rank) { return loads[rank].with_hidden; }));
  for (const std::size_t rank : peers) {
    if (usual - loads[rank].with_hidden <= summary.lighter_by) continue;
    summary.lightest = rank;
    summary.lighter_by = usual - loads[rank].with_hidden;
  }
}

}  // namespace

std::vector<PaceChange> changes_of(const Loop& loop, const Paces& paces, std::size_t earlier) {
  std::vector<PaceChange> changes;
  for (std::size_t at = 1; at < paces.spans.size(); ++at)
    changes.push_back({earlier + paces.spans[at].first, loop.bounds[paces.spans[at].first],
                       paces.spans[at - 1].mean, paces.spans[at].mean});
  return changes;
}

std::optional<Iterations> summarise_iterations(const JobModel& model) {
  if (!model.loop) return std::nullopt;
  const Loop& loop = *model.loop;
  const std::vector<PaceSpan>& paces = model.paces.spans;
  Iterations summary{.loop = loop, .median = steady_median(loop, loop.times), .pauses = model.paces.pauses};
  summary.changes = changes_of(loop, model.paces);
  const IterationRange latest{paces.back().first, loop.count(), model.paces.pauses};
  if (!model.is_whole) return summary;

  const std::vector<RankLoad> loads = loads_of(model, latest);
  summary.work_by_rank = transformed(loads, &RankLoad::work);
  for (int stage = 0; stage < model.layout.stages; ++stage)
    find_lightest(model.layout.ranks_of(stage), loads, summary);
  summary.typical = typical_of(loop, latest);
  summary.path = critical_path(model, summary.typical);
  Breakdown& parts = summary.breakdown.emplace(break_down(model, latest));
  // One rank has nobody to be even with.
  if (model.trace.ranks.size() < 2) return summary;
  const std::vector<Nanos> balanced = balance(model, latest, loads, parts);
  summary.balanced = std::clamp(steady_median(loop, balanced), Nanos{}, summary.median);
  summary.uneven = saved_in(latest, loop.times, balanced) / latest.size();
  return summary;
}

}  // namespace collsight
