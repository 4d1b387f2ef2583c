#include "analysis/iterations/grouping.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "base/stats/spread.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

/// So many turns make one iteration, and that one begins an iteration.
struct TurnGroups {
  std::size_t size = 0;
  std::size_t first = 0;
};

class TurnGrouper {
 public:
  TurnGrouper(std::span<const CallSymbol> calls, std::span<const std::size_t> turns, bool like_calls)
      : calls_(calls), turns_(turns), count_(turns.size() - 1), like_calls_(like_calls) {}

  [[nodiscard]] TurnGroups find() const {
    TurnGroups found = by_norms();
    if (found.size == 0 && like_calls_) found = by_pauses();
    if (!may_be_one(found.size)) found = by_waits();
    return may_be_one(found.size) ? found : TurnGroups{};
  }

 private:
  static constexpr std::size_t kFewestGroups = 3;

  [[nodiscard]] std::span<const CallSymbol> calls_in(std::size_t turn) const {
    return calls_.subspan(turns_[turn], turns_[turn + 1] - turns_[turn]);
  }

  /// Logging looks the same as micro-batches and layers, but people log at multiples of five.
  [[nodiscard]] bool may_be_one(std::size_t turns) const {
    constexpr std::size_t kFewMicroBatches = 4;
    constexpr std::size_t kMostMicroBatches = 64;
    if (like_calls_) return turns % 5 != 0;
    return turns > 0 &&
           (turns <= kFewMicroBatches || (std::has_single_bit(turns) && turns <= kMostMicroBatches));
  }

  /// Empty unless the turns that pass `begins` are nearly always equally far apart.
  template <class Begins>
  [[nodiscard]] TurnGroups groups_where(const Begins& begins) const {
    std::vector<std::size_t> marked;
    for (std::size_t turn = 0; turn < count_; ++turn) {
      if (begins(turn)) marked.push_back(turn);
    }
    std::vector<std::size_t> steps;
    for (std::size_t at = 1; at < marked.size(); ++at) steps.push_back(marked[at] - marked[at - 1]);
    const std::size_t usual = lower_median(steps);
    const auto regular = static_cast<std::size_t>(std::ranges::count(steps, usual));
    if (regular + 1 < kFewestGroups || 4 * regular * usual < 3 * (count_ - usual)) return {};
    return {usual, marked[marked.size() / 2]};
  }

  /// The optimizer reduces the gradients' norm.
  [[nodiscard]] TurnGroups by_norms() const {
    constexpr std::size_t kMostKindsTried = 32;
    std::set<std::pair<std::uint64_t, std::uint64_t>> tried;
    TurnGroups found;
    for (const CallSymbol& small : calls_.last(calls_.size() / 2)) {
      if (!small.small || tried.size() == kMostKindsTried || !tried.emplace(small.kind, small.size).second)
        continue;
      const auto is_like = [&small](const CallSymbol& call) {
        return call.kind == small.kind && call.size == small.size;
      };
      const TurnGroups ends =
          groups_where([&](std::size_t turn) { return std::ranges::any_of(calls_in(turn), is_like); });
      if (may_be_one(ends.size) && (found.size == 0 || ends.size < found.size))
        found = {ends.size, ends.first + 1};
    }
    return found;
  }

  /// The CPU runs ahead within an iteration, and most programs wait for the GPU at its end.
  /// Input that runs dry looks the same, and micro-batches make no calls unless the weights are sharded.
  [[nodiscard]] TurnGroups by_waits() const {
    const auto gathers = [](const CallSymbol& call) {
      return !call.small && !call.reduces && !call.is_message;
    };
    if (!like_calls_ && std::ranges::none_of(calls_in(count_ / 2), gathers)) return {};
    return groups_where([this](std::size_t turn) { return calls_in(turn).front().caught_up; });
  }

  /// Between two iterations' like calls lie the optimizer and the input, or a forward pass.
  [[nodiscard]] TurnGroups by_pauses() const {
    constexpr double kLongPause = 3;
    // Calls that queue behind each other have pauses of all but nothing, whose ratios mean nothing.
    constexpr double kLeastPartOfTurn = 0.05;
    const Nanos length = calls_in(count_ - 1).front().time - calls_in(0).front().time;
    const double least = std::max(1.0, kLeastPartOfTurn * to_us(length) / static_cast<double>(count_));
    std::vector<double> pauses;
    for (std::size_t turn = 0; turn < count_; ++turn)
      pauses.push_back(
          std::max(least, to_us(std::ranges::max(calls_in(turn), {}, &CallSymbol::pause).pause)));
    const double long_pause = kLongPause * lower_median(pauses);
    const TurnGroups found = groups_where([&](std::size_t turn) { return pauses[turn] > long_pause; });
    return found.size > 1 ? found
                          : by_rhythm(transformed(pauses, [](double pause) { return std::log(pause); }));
  }

  /// Where no pause stands out, their pattern may still repeat: forward layers, and then slower backward
  /// ones.
  static TurnGroups by_rhythm(std::span<const double> log_pauses) {
    constexpr std::size_t kMostTurnsRead = 4096;
    constexpr std::size_t kLongestRhythm = 512;
    constexpr double kLeastUnlikeness = 0.25;
    constexpr double kLeastContrast = 3;
    const std::span<const double> read = log_pauses.last(std::min(kMostTurnsRead, log_pauses.size()));
    const auto unlikeness_at = [read](std::size_t distance) {
      double sum = 0;
      for (std::size_t at = distance; at < read.size(); ++at) sum += std::abs(read[at] - read[at - distance]);
      return sum / static_cast<double>(read.size() - distance);
    };
    std::vector<double> nearer;
    for (std::size_t size = 1; size <= kLongestRhythm && size * (kFewestGroups + 1) <= read.size(); ++size) {
      const double own = unlikeness_at(size);
      const double others = nearer.empty() ? 0 : mean(nearer);
      nearer.push_back(own);
      if (others < std::max(kLeastUnlikeness, kLeastContrast * own) || unlikeness_at(size + 1) < own)
        continue;
      std::vector<double> sums(size);
      for (std::size_t at = log_pauses.size() - read.size() / size * size; at < log_pauses.size(); ++at)
        sums[at % size] += log_pauses[at];
      return {size, static_cast<std::size_t>(std::ranges::max_element(sums) - sums.begin())};
    }
    return {};
  }

  std::span<const CallSymbol> calls_;
  std::span<const std::size_t> turns_;
  std::size_t count_;
  bool like_calls_;
};

}  // namespace

std::vector<std::size_t> grouped_turns(std::span<const CallSymbol> calls, std::vector<std::size_t> turns,
                                       bool like_calls) {
  const TurnGroups groups = turns.size() < 2 ? TurnGroups{} : TurnGrouper(calls, turns, like_calls).find();
  if (groups.size < 2) return turns;
  std::vector<std::size_t> joined;
  for (std::size_t at = groups.first % groups.size; at < turns.size(); at += groups.size)
    joined.push_back(turns[at]);
  return joined;
}

}  // namespace collsight
