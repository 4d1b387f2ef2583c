#include "workflows/check/highlights.hpp"

#include <algorithm>

#include "base/stats/summary.hpp"

namespace collsight::check {

std::vector<Highlight> highlights_of(const Measurements& measurements) {
  std::vector<Highlight> highlights;
  for (const Series& series : measurements.series) {
    const double time_us = median(series.times_us);
    const Highlight own{series.collective, series.size, time_us, series.size,
                        bus_gbps(series.collective, series.ranks, series.size, time_us)};
    auto known = std::ranges::find(highlights, series.collective, &Highlight::collective);
    if (known == highlights.end()) known = highlights.insert(known, own);
    if (own.smallest < known->smallest) {
      known->smallest = own.smallest;
      known->latency_us = own.latency_us;
    }
    if (own.bus_gbps > known->bus_gbps) {
      known->best = own.best;
      known->bus_gbps = own.bus_gbps;
    }
  }
  return highlights;
}

}  // namespace collsight::check
