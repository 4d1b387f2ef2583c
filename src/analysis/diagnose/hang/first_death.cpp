#include "analysis/diagnose/hang/first_death.hpp"

#include "probes/format/layout.hpp"

namespace collsight {
namespace {

/// A thread may wake this much too late. The driver takes 100 ms and more to let go of a crashed process, and
/// only then do its peers and its launcher notice.
constexpr Nanos kLateSign = std::chrono::milliseconds{20};

bool has_unfinished_call(const Member& member) {
  const auto is_unfinished = [](const std::vector<Op>& ops) {
    return !ops.empty() && (ops.back().flags & format::kTimed) != 0 && !known(ops.back().end);
  };
  return is_unfinished(member.collectives) || is_unfinished(member.messages);
}

bool is_missed(const Trace& trace, const FirstDeath& death) {
  const auto is_dead = [&death](const Member& member) { return death.holds(member.rank); };
  const auto waits = [&](const Member& member) { return !is_dead(member) && has_unfinished_call(member); };
  return std::ranges::any_of(trace.communicators, [&](const Communicator& comm) {
    return std::ranges::any_of(comm.members, is_dead) && std::ranges::any_of(comm.members, waits);
  });
}

}  // namespace

FirstDeath find_first_death(const Trace& trace) {
  if (trace.running || trace.ranks.empty()) return {};
  const Rank& first = *std::ranges::min_element(trace.ranks, {}, &Rank::last_seen);
  FirstDeath death{.time = first.last_seen};
  std::optional<Nanos> lead;
  // A scheduler gets to its hosts at different times, but to one host's processes at once.
  for (const Rank& rank : trace.ranks) {
    if (rank.host != first.host) continue;
    const Nanos later = rank.last_seen - first.last_seen;
    if (rank.pid == first.pid) {
      death.ranks.push_back(rank.rank);
    } else {
      lead = std::min(lead.value_or(later), later);
      death.outlived = std::max(death.outlived, later);
    }
  }
  const Nanos blur = first.sign_period + kLateSign;
  if (first.ending != Ending::none || death.outlived <= blur || !is_missed(trace, death)) return {};
  death.sure = lead > 2 * blur;
  return death;
}

bool lacks_its_last_moments(const Trace& trace) {
  return !trace.running && std::ranges::any_of(trace.ranks, [](const Rank& rank) {
    return rank.ending == Ending::none && rank.sign_period >= format::kCopyPeriod;
  });
}

}  // namespace collsight
