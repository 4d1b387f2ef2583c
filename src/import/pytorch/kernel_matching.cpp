#include "import/pytorch/kernel_matching.hpp"

#include <algorithm>
#include <set>

#include "base/stats/summary.hpp"
#include "import/format/joining.hpp"

namespace collsight::imports {
namespace {

using std::chrono::microseconds;

/// Shifts are tried this far around none, and around the one that the wall clocks suggest.
constexpr std::ptrdiff_t kShiftsAround = 32;
constexpr std::ptrdiff_t kPairsTried = 96;
/// With fewer pairs, a wrong shift may keep in step by chance, so the wall clocks decide.
constexpr std::ptrdiff_t kFewestToTellByEnds = 8;
/// Ends differ by this much through noise alone.
constexpr Nanos kNoiseInEnds = microseconds{20};
constexpr Nanos kLeastSlackInEnds = microseconds{500};

struct KernelMatching {
  std::ptrdiff_t shift = 0;
  Nanos apart{};    ///< The median from one's end to the other's.
  Nanos scatter{};  ///< Three in four pairs are within this of that.
};

bool same_call(const Op& a, const Op& b) {
  if (a.function != b.function && !(is_send_or_recv(a.function) && is_send_or_recv(b.function))) return false;
  return a.count == b.count || a.function == Collective::all_to_all;
}

std::optional<KernelMatching> try_shift(std::span<const Op> first, std::span<const Op> other,
                                        std::ptrdiff_t shift) {
  const std::ptrdiff_t from = std::max<std::ptrdiff_t>(0, -shift);
  const std::ptrdiff_t shared = std::min(std::ssize(other), std::ssize(first) - shift) - from;
  if (shared < 1 || 2 * shared < std::min(std::ssize(first), std::ssize(other))) return std::nullopt;
  const std::ptrdiff_t pairs = std::min(shared, kPairsTried);
  std::vector<Nanos> gaps;
  std::vector<Nanos> lengths;
  for (std::ptrdiff_t pair = 0; pair < pairs; ++pair) {
    const std::ptrdiff_t at = from + pair * shared / pairs;
    const Op& own = other[static_cast<std::size_t>(at)];
    const Op& theirs = first[static_cast<std::size_t>(at + shift)];
    if (same_call(own, theirs)) {
      gaps.push_back(own.end - theirs.end);
      lengths.push_back(std::min(own.end - own.start, theirs.end - theirs.start));
    } else if (10 * (pair + 1 - std::ssize(gaps)) > pairs) {
      return std::nullopt;
    }
  }
  KernelMatching matching{shift, lower_median(gaps)};
  for (Nanos& gap : gaps) gap = abs(gap - matching.apart);
  const auto third_quartile = gaps.begin() + (std::ssize(gaps) - 1) * 3 / 4;
  std::ranges::nth_element(gaps, third_quartile);
  matching.scatter = *third_quartile;
  return matching.scatter <= std::max(kLeastSlackInEnds, lower_median(lengths)) ? std::optional(matching)
                                                                                : std::nullopt;
}

}  // namespace

std::optional<std::ptrdiff_t> line_up(std::span<const Op> first, std::span<const Op> other) {
  if (first.empty() || other.empty()) return std::nullopt;
  const std::size_t middle = other.size() / 2;
  const std::ptrdiff_t by_clock = std::ranges::lower_bound(first, other[middle].start, {}, &Op::start) -
                                  first.begin() - static_cast<std::ptrdiff_t>(middle);
  std::set<std::ptrdiff_t> shifts;
  for (std::ptrdiff_t step = -kShiftsAround; step <= kShiftsAround; ++step)
    shifts.insert({step, by_clock + step});
  std::vector<KernelMatching> fitting;
  for (const std::ptrdiff_t shift : shifts) {
    if (const std::optional<KernelMatching> matching = try_shift(first, other, shift))
      fitting.push_back(*matching);
  }
  if (fitting.empty()) return std::nullopt;
  if (std::min(std::ssize(first), std::ssize(other)) >= kFewestToTellByEnds) {
    const Nanos least = std::ranges::min(fitting, {}, &KernelMatching::scatter).scatter;
    std::erase_if(fitting,
                  [least](const KernelMatching& each) { return each.scatter > 2 * least + kNoiseInEnds; });
  }
  // In a job as regular as a clock, several shifts keep in step. Profiles of whole steps have as many
  // kernels.
  const KernelMatching nearest =
      std::ranges::min(fitting, {}, [](const KernelMatching& each) { return abs(each.apart); });
  const bool unshifted =
      first.size() == other.size() && std::ranges::count(fitting, 0, &KernelMatching::shift) > 0;
  return unshifted && abs(nearest.apart) > kNoiseInEnds + nearest.scatter ? 0 : nearest.shift;
}

}  // namespace collsight::imports
