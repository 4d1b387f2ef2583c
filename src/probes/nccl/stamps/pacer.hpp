// Chooses the launches that get stamps when they come too fast for all to have them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace collsight::stamps {

/// Each stamped launch adds to a debt that time pays off. Ranks cannot confer, so a launch's claim comes from
/// its hash, which is the same on every rank: the deeper the debt, the rarer the hash must be. Ranks with
/// about the same debt then choose the same launches, and one with less chooses those and some more.
class Pacer {
 public:
  bool admits(std::uint64_t hash, std::int64_t now_ns) {
    paid_at_ns_ = std::max(paid_at_ns_, now_ns);
    const std::int64_t credit = kBurst + kCreditPerHalving * std::countr_zero(hash);
    if (paid_at_ns_ - now_ns >= credit * kPeriodNs) return false;
    paid_at_ns_ += kPeriodNs;
    return true;
  }

 private:
  /// Two stamps take the calling thread about 10 µs, which is 2.5% of this.
  static constexpr std::int64_t kPeriodNs = 400'000;
  /// A CPU that runs ahead of its GPU makes an iteration's calls in a burst.
  static constexpr std::int64_t kBurst = 128;
  static constexpr std::int64_t kCreditPerHalving = 8;

  std::int64_t paid_at_ns_ = 0;
};

}  // namespace collsight::stamps
