#include "trace/tick_clock.hpp"

#include <algorithm>

namespace collsight {
namespace {

/// Pairs closer than this give a poor rate.
constexpr std::int64_t kLeastPairGapNs = 5'000'000;
/// Keeps sums of damaged times far from overflow: 31 years.
constexpr double kLongestNs = 1e18;

constexpr Nanos kGpuWindow = std::chrono::milliseconds{100};
/// The most that a GPU's timer drifts from the host's in a window: 100 ppm.
constexpr Nanos kGpuDriftPerWindow = std::chrono::microseconds{10};

double ticks_between(std::uint64_t from, std::uint64_t to) {
  return static_cast<double>(static_cast<std::int64_t>(to - from));
}

double rate_between(const format::ClockPair& from, const format::ClockPair& to) {
  return static_cast<double>(to.monotonic_ns - from.monotonic_ns) / ticks_between(from.ticks, to.ticks);
}

Nanos bounded(double ns) { return Nanos{static_cast<std::int64_t>(std::clamp(ns, -kLongestNs, kLongestNs))}; }

/// GPU timers count from 1970, so only the low bits of this mean anything until an offset is added.
Nanos gpu_time(std::uint64_t gpu_ns) {
  return Nanos{static_cast<std::int64_t>(gpu_ns % (std::uint64_t{1} << 61U))};
}

}  // namespace

TickClock::TickClock(std::vector<format::ClockPair> pairs) {
  std::ranges::sort(pairs, {}, &format::ClockPair::ticks);
  for (format::ClockPair& pair : pairs) {
    pair.monotonic_ns = bounded(static_cast<double>(pair.monotonic_ns)).count();
    const bool needed = pairs_.size() == 1 && &pair == &pairs.back();
    if (pairs_.empty() || (pair.ticks > pairs_.back().ticks &&
                           pair.monotonic_ns - pairs_.back().monotonic_ns > (needed ? 0 : kLeastPairGapNs))) {
      pairs_.push_back(pair);
    }
  }
  if (pairs_.size() > 1) mean_rate_ = rate_between(pairs_.front(), pairs_.back());
  for (std::size_t at = 1; at < pairs_.size(); ++at)
    rates_.push_back(rate_between(pairs_[at - 1], pairs_[at]));
  rates_.push_back(mean_rate_);
}

Nanos TickClock::at(std::uint64_t ticks) {
  while (near_ > 0 && ticks < pairs_[near_].ticks) --near_;
  while (near_ + 1 < pairs_.size() && ticks >= pairs_[near_ + 1].ticks) ++near_;
  return Nanos{pairs_[near_].monotonic_ns} +
         bounded(ticks_between(pairs_[near_].ticks, ticks) * rates_[near_]);
}

std::uint64_t TickClock::ticks_at(Nanos time) const {
  const auto next = std::ranges::upper_bound(pairs_.begin() + 1, pairs_.end(), time.count(), {},
                                             &format::ClockPair::monotonic_ns);
  const auto at = static_cast<std::size_t>(next - pairs_.begin()) - 1;
  const double ticks = static_cast<double>(time.count() - pairs_[at].monotonic_ns) / rates_[at];
  const auto more = static_cast<std::uint64_t>(std::min(std::abs(ticks), 4 * kLongestNs));
  return ticks < 0 ? pairs_[at].ticks - std::min(more, pairs_[at].ticks) : pairs_[at].ticks + more;
}

Nanos TickClock::span(std::uint64_t ticks) const { return bounded(static_cast<double>(ticks) * mean_rate_); }

Nanos TickClock::wall_offset() const {
  constexpr std::int64_t kYear2116 = std::int64_t{1} << 62U;
  return Nanos{std::clamp<std::int64_t>(pairs_.front().realtime_ns, 0, kYear2116) -
               pairs_.front().monotonic_ns};
}

Nanos& GpuClock::offset_near(Nanos noticed) {
  const std::int64_t window = noticed / kGpuWindow;
  if (recent_ == nullptr || recent_->first != window)
    recent_ = &*offsets_.try_emplace(window, Nanos::max()).first;
  return recent_->second;
}

void GpuClock::observe(std::uint64_t gpu_ns, Nanos noticed) {
  Nanos& offset = offset_near(noticed);
  offset = std::min(offset, noticed - gpu_time(gpu_ns));
}

void GpuClock::settle() {
  const auto limit_drift = [](auto window, const auto& end) {
    for (auto before = window; window != end; before = window++) {
      const std::int64_t apart = std::abs(window->first - before->first);
      window->second = std::min(window->second, before->second + apart * kGpuDriftPerWindow);
    }
  };
  limit_drift(offsets_.begin(), offsets_.end());
  limit_drift(offsets_.rbegin(), offsets_.rend());
}

Nanos GpuClock::at(std::uint64_t gpu_ns, Nanos noticed) { return gpu_time(gpu_ns) + offset_near(noticed); }

}  // namespace collsight
