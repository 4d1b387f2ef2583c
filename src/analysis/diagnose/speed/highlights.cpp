#include "analysis/diagnose/speed/speed.hpp"

#include "base/stats/summary.hpp"

namespace collsight {

std::vector<Highlight> highlights_of(const Measurements& measurements) {
  std::vector<Highlight> highlights;
  std::map<std::pair<Collective, int>, std::size_t> places;
  for (const Series& series : measurements.series) {
    if (series.size == 0 || series.ranks == 1 || series.timing == Timing::enqueue) continue;
    const int ranks = series.collective == Collective::unknown ? 0 : series.ranks;
    const double time_us = median(series.times_us);
    const double gbps = ranks > 0 ? bus_gbps(series.collective, ranks, series.size, time_us)
                                  : algorithm_gbps(series.size, time_us);
    const auto [place, is_new] = places.try_emplace({series.collective, ranks}, highlights.size());
    if (is_new) highlights.push_back({series.collective, ranks, series.size, time_us, series.size, gbps});
    Highlight& known = highlights[place->second];
    if (series.size < known.smallest) {
      known.smallest = series.size;
      known.latency_us = time_us;
    }
    if (gbps > known.bus_gbps) {
      known.best = series.size;
      known.bus_gbps = gbps;
    }
  }
  return highlights;
}

}  // namespace collsight
