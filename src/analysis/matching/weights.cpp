#include "analysis/matching/weights.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

namespace collsight {
namespace {

/// From the first timed collective of a kind to the last, the timed ones stand for all that every rank has.
void weigh_by_kind(std::span<Match> matches) {
  struct Counts {
    int timed = 0;
    int all = 0;
    int since_timed = 0;
  };
  std::map<Kind, Counts> kinds;
  for (const Match& match : matches) {
    Counts& counts = kinds[match.kind];
    if (match.timed) {
      counts.all += 1 + std::exchange(counts.since_timed, 0);
      ++counts.timed;
    } else if (counts.timed > 0 && std::ranges::count(match.ops, nullptr) == 0) {
      ++counts.since_timed;
    }
  }
  for (Match& match : matches) {
    const Counts& counts = kinds[match.kind];
    if (match.timed) match.stands_for = (counts.all + counts.timed / 2) / counts.timed;
  }
}

Nanos first_arrival(const Match& match) { return std::ranges::min(match.ops, {}, &Op::start)->start; }

/// Stamps favour the collective after a pause, which is also the one that a rank is late for. So a wait
/// stands for no more than would fit where the untimed collectives ran.
void bound_by_gaps(std::span<Match> of_communicator) {
  constexpr double kAlike = 0.8;
  std::vector<Nanos> gaps;
  std::vector<std::pair<Nanos, Match*>> waits;
  for (Match& match : of_communicator) {
    if (!match.timed) continue;
    const Nanos first = first_arrival(match);
    if (!waits.empty() && waits.back().second + 1 != &match) gaps.push_back(first - waits.back().second->end);
    waits.emplace_back(match.last_arrival - first, &match);
  }
  std::ranges::sort(gaps, std::greater{});
  std::ranges::sort(waits, std::greater{});
  Nanos room{};  // In the gaps that are long enough for this wait.
  auto gap = gaps.begin();
  auto alike = waits.begin();  // Past the waits that are about as long, or longer.
  for (const auto& [wait, match] : waits) {
    if (wait <= Nanos{}) return;
    for (; gap != gaps.end() && *gap >= scaled(wait, kAlike); ++gap) room += *gap;
    while (alike != waits.end() && alike->first >= scaled(wait, kAlike)) ++alike;
    const double others = share(room, wait) / static_cast<double>(alike - waits.begin());
    match->stands_for = static_cast<int>(std::min<double>(match->stands_for, 1 + std::round(others)));
  }
}

}  // namespace

void weigh(std::span<Match> matches) {
  while (!matches.empty()) {
    const auto others =
        std::ranges::find_if(matches, [&](const Match& match) { return match.comm != matches.front().comm; });
    const std::span<Match> own(matches.begin(), others);
    if (!std::ranges::all_of(own, &Match::timed)) {
      weigh_by_kind(own);
      bound_by_gaps(own);
    }
    matches = {others, matches.end()};
  }
}

Nanos late_calls_among_untimed(std::span<const Match> matches) {
  // Less than this is jitter, of which the timed ones are a fair sample.
  constexpr Nanos kLeastLag = std::chrono::milliseconds{1};
  std::map<const Communicator*, Nanos> totals;
  const Match* timed = nullptr;
  Nanos passed = kUnknownTime;
  for (const Match& match : matches) {
    if (match.timed) {
      timed = &match;
      passed = match.end;
    }
    const auto has_call = [](const Op* op) { return op != nullptr && known(op->called); };
    if (match.timed || timed == nullptr || timed->comm != match.comm ||
        !std::ranges::all_of(match.ops, has_call))
      continue;
    const auto [first, last] = std::ranges::minmax(match.ops, {}, &Op::called);
    const Nanos lag = last->called - std::max(first->called, passed);
    if (lag >= kLeastLag && match.earlier_of_kind > 0) totals[match.comm] += lag;
    passed = std::max(passed, last->called);
  }
  Nanos most{};
  for (const auto& [comm, total] : totals) most = std::max(most, total);
  return most;
}

}  // namespace collsight
