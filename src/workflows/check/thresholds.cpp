#include "workflows/check/thresholds.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight::check {

void parse_least_bandwidths(std::string_view text, Thresholds& thresholds) {
  for (const std::string_view entry : split(text, ',')) {
    const std::size_t equals = entry.find('=');
    const bool named = equals != std::string_view::npos;
    const double gbps = to_number<double>(trimmed(entry.substr(named ? equals + 1 : 0))).value_or(0);
    if (!std::isfinite(gbps) || gbps <= 0) {
      throw Error(R"("{}" is no bandwidth; expected GB/s, such as 400 or all_reduce=400)", printable(entry));
    }
    const Collective collective =
        named ? bench::parse_collectives(entry.substr(0, equals)).front() : Collective::unknown;
    if (!thresholds.least_bus_gbps.emplace(collective, gbps).second) {
      throw Error(R"("{}" gives two bandwidths for the same collective; a decimal mark is a point)",
                  printable(text));
    }
  }
}

void require_testable(const Thresholds& thresholds, const bench::SweepSpec& sweep, int ranks) {
  for (const auto& [collective, gbps] : thresholds.least_bus_gbps) {
    if (collective != Collective::unknown && std::ranges::count(sweep.collectives, collective) == 0) {
      throw Error("--min-busbw names {}, which --collectives leaves out", name(collective));
    }
  }
  if (!thresholds.baseline) return;
  for (const bench::SweepPoint& step : steps_of(sweep, ranks)) {
    const Bytes size = size_of(call_of(step, sweep, ranks), ranks);
    for (const Series& series : thresholds.baseline->series) {
      if (series.collective == step.call.collective && series.size == size) return;
    }
  }
  throw Error(
      "--baseline has none of this sweep's collectives at any of its sizes, {} to {}; see --collectives, "
      "--min-bytes and --max-bytes",
      show_bytes(sweep.sizes.front()), show_bytes(sweep.sizes.back()));
}

Thresholds thresholds_for(std::span<const Collective> collectives, Thresholds given) {
  if (const auto others = given.least_bus_gbps.extract(Collective::unknown)) {
    for (const Collective collective : collectives) given.least_bus_gbps.emplace(collective, others.mapped());
  }
  return given;
}

}  // namespace collsight::check
