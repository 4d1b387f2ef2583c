#include "analysis/iterations/repetition.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

#include "analysis/iterations/grouping.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

using Calls = std::span<const CallSymbol>;
using Places = std::vector<std::size_t>;

constexpr std::size_t kFewestTurns = 3;
/// Enough to span the calls around the place where a forward pass begins.
constexpr std::size_t kLongestMarker = 64;
constexpr std::size_t kMostPeriodsTried = 32;
/// Of all calls, the share in turns of the usual length.
constexpr double kLeastCover = 0.5;
/// An evaluation comes no more often than this, and leaves the iterations this share of the time. A model's
/// backward layers take at most two thirds of an iteration.
constexpr std::size_t kFewestBetweenEvaluations = 10;
constexpr double kLeastTrainingShare = 0.75;
constexpr Nanos kRareEnough = std::chrono::minutes{1};

/// A run of calls that comes once in each turn of some loop.
struct Marker {
  std::size_t period = 0;
  std::size_t regular = 0;  ///< Turns of that length.
  std::size_t merit = 0;
  Places places;
};

std::uint64_t mixed(std::uint64_t first, std::uint64_t second) {
  const std::uint64_t sum = first * 0x9e3779b97f4a7c15 + second;
  return (sum ^ sum >> 29U) * 0xbf58476d1ce4e5b9;
}

/// Keeps, for each period, the run that keeps to it most often. `runs` has a hash for the run at each call.
void add_markers(std::span<const std::uint64_t> runs, std::map<std::size_t, Marker>& markers) {
  struct Vote {
    std::size_t last = 0;
    std::size_t period = 0;
    std::size_t lead = 0;
    std::size_t regular = 0;
    std::size_t turns = 0;
  };
  std::unordered_map<std::uint64_t, Vote> votes;
  for (std::size_t at = 0; at < runs.size(); ++at) {
    const auto [vote, is_new] = votes.try_emplace(runs[at]);
    Vote& own = vote->second;
    const std::size_t step = at - std::exchange(own.last, at);
    if (is_new) continue;
    if (own.lead == 0) own.period = step;
    step == own.period ? ++own.lead : --own.lead;
  }
  for (auto& [run, vote] : votes) vote.last = runs.size();
  for (std::size_t at = 0; at < runs.size(); ++at) {
    Vote& own = votes[runs[at]];
    own.regular += at - std::exchange(own.last, at) == own.period ? 1 : 0;
    ++own.turns;
  }
  std::map<std::size_t, std::uint64_t> chosen;
  for (const std::uint64_t run : runs) {
    const Vote& own = votes[run];
    const bool covers =
        static_cast<double>(own.regular * own.period) >= kLeastCover / 2 * static_cast<double>(runs.size());
    if (!covers || own.regular + 1 < kFewestTurns || 2 * own.regular < own.turns - 1) continue;
    if (markers.size() == kMostPeriodsTried && !markers.contains(own.period)) continue;
    Marker& best = markers[own.period];
    // A run that comes in an evaluation too would split that into turns.
    const std::size_t merit = 2 * own.regular + 2 - own.turns;
    if (merit <= best.merit) continue;
    best = {own.period, own.regular, merit};
    chosen[own.period] = run;
  }
  for (const auto& [period, run] : chosen) {
    for (std::size_t at = 0; at < runs.size(); ++at) {
      if (runs[at] == run) markers[period].places.push_back(at);
    }
  }
}

/// By period. Sizes tell a model's buckets apart, but are no help where they follow the data.
std::map<std::size_t, Marker> find_markers(Calls calls) {
  std::map<std::size_t, Marker> markers;
  for (const bool with_sizes : {false, true}) {
    std::vector<std::uint64_t> runs = transformed(
        calls, [&](const CallSymbol& call) { return mixed(call.kind, with_sizes ? call.size : 0); });
    for (std::size_t length = 1; length <= kLongestMarker && runs.size() > length; length *= 2) {
      add_markers(runs, markers);
      for (std::size_t at = 0; at + length < runs.size(); ++at) runs[at] = mixed(runs[at], runs[at + length]);
      runs.resize(runs.size() - length);
    }
  }
  return markers;
}

/// The calls of a turn of the usual length, from late in the run.
Calls body_of(Calls calls, const Marker& marker) {
  std::size_t at = marker.places.size() - 1;
  while (marker.places[at] - marker.places[at - 1] != marker.period) --at;
  return calls.subspan(marker.places[at - 1], marker.period);
}

Nanos time_in_regular_turns(Calls calls, const Marker& marker) {
  Nanos total{};
  for (std::size_t at = 1; at < marker.places.size(); ++at) {
    if (marker.places[at] - marker.places[at - 1] == marker.period)
      total += calls[marker.places[at]].time - calls[marker.places[at - 1]].time;
  }
  return total;
}

/// A pipeline's iteration fills and drains it, so its sends and receives do not simply alternate.
bool is_one_microbatch(Calls body) {
  std::map<std::uint64_t, int> messages;
  for (const CallSymbol& call : body) {
    if (call.is_message) ++messages[call.kind];
  }
  return !messages.empty() &&
         std::ranges::all_of(messages, [](const auto& each) { return each.second == 1; });
}

/// Whether `outer` is only many turns of `inner` and then an evaluation or a checkpoint.
bool only_interrupts(Calls calls, const Marker& outer, const Marker& inner) {
  const std::size_t turns = inner.regular / outer.places.size();
  const bool is_rare =
      outer.places.size() < turns || time_in_regular_turns(calls, outer) / outer.regular >= kRareEnough;
  const Calls body = body_of(calls, inner);
  if (turns + 1 < kFewestBetweenEvaluations || !is_rare || is_one_microbatch(body)) return false;
  std::set<std::uint64_t> kinds;
  for (const CallSymbol& call : body) kinds.insert(call.kind);
  const auto is_new_reduction = [&](const CallSymbol& call) {
    return call.reduces && !kinds.contains(call.kind);
  };
  const Nanos whole = calls[inner.places.back()].time - calls[inner.places.front()].time;
  return std::ranges::none_of(body_of(calls, outer), is_new_reduction) &&
         share(time_in_regular_turns(calls, inner), whole) >= kLeastTrainingShare;
}

std::optional<Marker> choose_marker(Calls calls) {
  std::optional<Marker> chosen;
  std::map<std::size_t, Marker> markers = find_markers(calls);
  for (auto& [period, marker] : markers | std::views::reverse) {
    const bool covers = static_cast<double>((marker.regular + 1) * marker.period) >=
                        kLeastCover * static_cast<double>(calls.size());
    if (chosen ? only_interrupts(calls, *chosen, marker) : covers) chosen = std::move(marker);
  }
  return chosen;
}

/// Moves the marker's places to where a turn begins, and adds the ends of the run.
Places turns_of(Calls calls, const Marker& marker, bool ends_whole) {
  const Calls body = body_of(calls, marker);
  const auto first = static_cast<std::size_t>(body.data() - calls.data());
  const auto follows_body = [&](std::size_t at) {
    return calls[at].kind == body[(at + marker.period * first - first) % marker.period].kind;
  };
  std::size_t shift = 0;
  if (ends_whole) {
    std::size_t end = first;
    while (end < calls.size() && follows_body(end)) ++end;
    shift = (end - first) % marker.period;
  } else {
    const std::size_t place = marker.places.front();
    std::size_t back = 0;
    while (back < place &&
           calls[place - back - 1].kind == body[marker.period - 1 - back % marker.period].kind)
      ++back;
    shift = (marker.period - back % marker.period) % marker.period;
  }
  Places turns;
  for (const std::size_t place : marker.places) {
    if (place + shift <= calls.size()) turns.push_back(place + shift);
  }
  // A marker of several calls is not found in the last turns, nor in a first one that sets things up.
  while (turns.back() + marker.period <= calls.size() && follows_body(turns.back() + marker.period - 1))
    turns.push_back(turns.back() + marker.period);
  if (turns.front() >= marker.period) turns.insert(turns.begin(), turns.front() - marker.period);
  return turns;
}

}  // namespace

std::vector<std::size_t> find_turns(Calls calls, bool ends_whole) {
  constexpr std::size_t kLeastLargePart = 20;
  const auto small_calls = static_cast<std::size_t>(std::ranges::count_if(calls, &CallSymbol::small));
  const bool skips_small = (calls.size() - small_calls) * kLeastLargePart >= calls.size();
  std::vector<CallSymbol> large;
  Places places;
  for (std::size_t at = 0; at < calls.size(); ++at) {
    if (skips_small && calls[at].small) continue;
    large.push_back(calls[at]);
    places.push_back(at);
  }
  places.push_back(calls.size());
  const std::optional<Marker> marker = choose_marker(large);
  if (!marker) return {};
  const Places turns =
      transformed(turns_of(large, *marker, ends_whole), [&places](std::size_t at) { return places[at]; });
  const Calls body = body_of(large, *marker);
  const bool is_one_exchange = std::ranges::all_of(body, &CallSymbol::is_message) && is_one_microbatch(body);
  return skips_small ? grouped_turns(calls, turns, marker->period == 1 || is_one_exchange) : turns;
}

}  // namespace collsight
