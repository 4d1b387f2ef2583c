#include "trace/history.hpp"

#include "trace/trace.hpp"

namespace collsight {

RankStretch stretch_of(const format::StretchRecord& record, Nanos origin,
                       const std::vector<RankStretch>& earlier) {
  const Nanos least = earlier.empty() ? Nanos::min() : earlier.back().last;
  return {std::max(least, Nanos{record.first_ns} - origin),
          std::max(least, Nanos{record.last_ns} - origin),
          Nanos{std::min<std::uint64_t>(record.busy_ns, kLongestKernel.count())},
          static_cast<double>(record.elements),
          record.calls,
          record.timed,
          Bytes{record.written_mib} << 20U,
          record.incomplete != 0};
}

CallCount::CallCount(std::span<const RankStretch> stretches) {
  double calls = 0;
  for (const RankStretch& stretch : stretches) {
    points_.emplace_back(stretch.first, calls);
    points_.emplace_back(stretch.last, calls += stretch.calls);
  }
}

double CallCount::at(Nanos time) const {
  const auto next =
      std::ranges::upper_bound(points_, time, {}, [](const auto& point) { return point.first; });
  if (next == points_.begin()) return 0;
  const auto& [from, calls] = *std::prev(next);
  return next == points_.end() ? calls
                               : calls + (next->second - calls) * share(time - from, next->first - from);
}

Nanos CallCount::after(Nanos time, double more) const {
  const double wanted = at(time) + more;
  const auto next =
      std::ranges::lower_bound(points_, wanted, {}, [](const auto& point) { return point.second; });
  if (next == points_.begin() || next == points_.end()) return more < 0 ? Nanos::min() : Nanos::max();
  const auto& [from, calls] = *std::prev(next);
  return from + scaled(next->first - from, (wanted - calls) / (next->second - calls));
}

}  // namespace collsight
