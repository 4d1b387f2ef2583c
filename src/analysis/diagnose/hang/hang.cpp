#include "analysis/diagnose/hang/hang.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/diagnose/hang/wait_graph.hpp"
#include "analysis/diagnose/phrases.hpp"

namespace collsight {
namespace {

constexpr Nanos kRunningPatience = std::chrono::seconds{10};
constexpr Nanos kEndedPatience = std::chrono::seconds{1};
/// A wait is unusual at this many times the longest that the run got over.
constexpr int kOverLongestWait = 3;
constexpr double kJustOverLongestWait = 1.25;

Nanos longest_finished_wait(const Matches& matches) {
  Nanos longest{};
  for (const Match* match : matches.steady()) {
    longest = std::max(longest, match->end - std::min(match->ops.front()->start, match->ops.back()->start));
  }
  return longest;
}

/// A launcher ends the other ranks soon after one crashes.
bool one_died_first(const Trace& trace, const Stall& stall) {
  const Nanos until = stall.since + stall.length;
  std::set<std::pair<std::string, int>> early;
  for (const Rank& rank : trace.ranks) {
    if (rank.ending == Ending::none && rank.last_seen + kKilledTogether < until)
      early.emplace(rank.host, rank.pid);
  }
  return early.size() == 1 && stall.length > kKilledTogether;
}

/// After a collective that was not timed, a hang looks just like a job with nothing more to say.
std::string unwatched_silence(const Trace& trace, Nanos long_enough) {
  const Op* last = nullptr;
  const Communicator* where = nullptr;
  Nanos alive_until{};
  for (const Communicator& comm : trace.communicators) {
    for (const Member& member : comm.members) {
      for (const std::vector<Op>* ops : {&member.collectives, &member.messages}) {
        if (ops->empty() || (last != nullptr && last->enqueued >= ops->back().enqueued)) continue;
        last = &ops->back();
        where = &comm;
        const Rank& rank = *trace.rank(member.rank);
        alive_until =
            rank.ending == Ending::none && member.transfers_of(*last).empty() ? rank.last_seen : Nanos{};
      }
    }
  }
  if (last == nullptr || known(last->end) || alive_until - last->enqueued < long_enough) return {};
  return fmt::format(
      "No rank has called anything for {}, since {}. That was not timed, so the job may hang in it.",
      show_time(alive_until - last->enqueued), show_op(*last, *where));
}

}  // namespace

Hangs find_hangs(const Trace& trace, const Matches& matches, std::optional<Nanos> patience) {
  const Nanos got_over = longest_finished_wait(matches);
  const Nanos unusual = std::max(kEndedPatience, kOverLongestWait * got_over);
  const Nanos enough =
      patience.value_or(std::max(trace.running ? kRunningPatience : std::min(kRunningPatience, unusual),
                                 scaled(got_over, kJustOverLongestWait)));
  const std::vector<Stall> all = find_stalls(trace, matches);
  Stalls stalls;
  for (const Stall& stall : all) stalls.push_back(&stall);
  if (stalls.empty())
    return {.doubt = unwatched_silence(trace, std::max(enough, patience.value_or(kRunningPatience)))};

  const Stall longest = longest_of(stalls);
  const bool certain =
      std::any_of(all.begin(), all.end(), [](const Stall& stall) { return stall.certain; }) ||
      (!trace.running && longest.length > kOverLongestWait * got_over && one_died_first(trace, longest));
  if (longest.length < enough && !certain) {
    if (longest.length < std::min(enough, unusual) / 2) return {};
    return {.doubt = fmt::format("Rank {} has stood in {} for {}; a hang is called after {}.", longest.rank,
                                 show_place(longest), show_time(longest.length), show_time(enough))};
  }
  // Elsewhere the job may be going on, and be caught in the middle of an ordinary collective.
  std::erase_if(stalls, [&](const Stall* stall) {
    return !stall->certain && stall->length < std::min(longest.length, kEndedPatience) / 2;
  });
  std::vector<Finding> findings = follow_waits(trace, stalls);
  for (Finding& finding : findings) {
    if (certain || longest.length >= patience.value_or(kRunningPatience)) break;
    finding.evidence.emplace_back("The job was ended that soon, so this may have been only a long pause.");
    finding.suspect_hosts.clear();
  }
  return {findings};
}

}  // namespace collsight
