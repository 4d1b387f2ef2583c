#include "analysis/iterations/what_if.hpp"

#include <numeric>

#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {

Replayed replay(const JobModel& model, const WhatIf& change, std::optional<std::size_t> waits_from) {
  const auto work = [&](LaunchPlace place, Nanos time) {
    const PeerWork& peers = model.work.peers_of(place);
    const WorkSpread& spread = peers.whole;
    if (peers.compared) {
      const Nanos own = time + model.work.hidden(place);
      if (!change.as_peers.empty() && change.as_peers[place.rank]) {
        time = spread.usual_beside(own);
      } else if (change.levelling != Levelling::none &&
                 spread.most - spread.quartile >= change.least_spread) {
        time = change.levelling == Levelling::shared ? spread.mean : std::min(own, spread.low);
      }
    }
    if (change.cut && change.cut->stage == model.layout.stage[place.rank] && time >= change.cut->longest)
      time -= change.cut->by;
    if (change.stage_scales.empty()) return time;
    return scaled(time, change.stage_scales[static_cast<std::size_t>(model.layout.stage[place.rank])]);
  };
  return replay(model.graph, model.loop, {.work = work}, waits_from);
}

std::vector<Nanos> stage_works(const Layout& layout, std::span<const RankLoad> loads, bool by_median) {
  std::vector<std::vector<Nanos>> by_stage(static_cast<std::size_t>(layout.stages));
  for (std::size_t rank = 0; rank < loads.size(); ++rank)
    by_stage[static_cast<std::size_t>(layout.stage[rank])].push_back(loads[rank].work);
  return transformed(by_stage, [by_median](const std::vector<Nanos>& works) {
    return by_median ? lower_median(works)
                     : std::accumulate(works.begin(), works.end(), Nanos{}) / std::ssize(works);
  });
}

std::vector<double> evening(std::span<const Nanos> stage_works) {
  const Nanos mean =
      std::accumulate(stage_works.begin(), stage_works.end(), Nanos{}) / std::ssize(stage_works);
  return transformed(stage_works, [mean](Nanos work) { return work > Nanos{} ? share(mean, work) : 1; });
}

std::vector<Nanos> balance(const JobModel& model, IterationRange range, std::span<const RankLoad> loads,
                           Breakdown& parts) {
  WhatIf even{.levelling = Levelling::shared};
  if (model.layout.stages == 1) return replay(model, even).times;
  even.stage_scales = evening(stage_works(model.layout, loads, false));
  Replayed balanced = replay(model, even, range.first);
  parts.bubble = std::min(parts.waiting, balanced.waiting / IterationRange{range.first, range.end}.size());
  parts.waiting -= parts.bubble;
  return std::move(balanced.times);
}

Nanos saved_in(IterationRange range, std::span<const Nanos> before, std::span<const Nanos> after) {
  Nanos saved{};
  for (std::size_t at = range.first; at < range.end; ++at)
    saved += range.holds(at) ? before[at] - after[at] : Nanos{};
  return saved;
}

}  // namespace collsight
