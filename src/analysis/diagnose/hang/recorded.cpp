// Decides whether a recording's ranks have stood still for long enough to call it a hang, and says what the
// recording knows of the rank that they wait for.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/diagnose/hang/first_death.hpp"
#include "analysis/diagnose/hang/hang.hpp"
#include "analysis/diagnose/hang/pauses.hpp"
#include "analysis/diagnose/hang/wait_graph.hpp"
#include "analysis/matching/checkpoints.hpp"

namespace collsight {
namespace {

/// Ranks that are killed together show their last signs of life within this, on any host.
constexpr Nanos kKilledTogether = std::chrono::milliseconds{200};

/// A launcher ends the other ranks soon after one crashes.
bool one_died_first(const Trace& trace, const Stall& stall) {
  const Nanos until = stall.since + stall.length;
  std::set<std::pair<std::string, int>> early;
  for (const Rank& rank : trace.ranks) {
    if (rank.ending == Ending::none &&
        rank.last_seen + std::max(kKilledTogether, 2 * rank.sign_period) < until)
      early.emplace(rank.host, rank.pid);
  }
  return early.size() == 1 && stall.length > kKilledTogether;
}

bool waits_for(const Stall& stall, const FirstDeath& death) {
  const auto is_dead = [&death](int rank) { return death.holds(rank); };
  return std::ranges::any_of(stall.absent, is_dead) ||
         (stall.absent.empty() && stall.comm != nullptr &&
          std::ranges::any_of(stall.comm->members, is_dead, &Member::rank));
}

struct LastCall {
  const Communicator* comm = nullptr;
  const Member* member = nullptr;
  const Op* op = nullptr;
};

/// Of one rank, or of any.
LastCall last_call_in(const Trace& trace, std::optional<int> rank) {
  LastCall last;
  for (const Communicator& comm : trace.communicators) {
    for (const Member& member : comm.members) {
      for (const std::vector<Op>* ops : {&member.collectives, &member.messages}) {
        if (rank.value_or(member.rank) != member.rank || ops->empty()) continue;
        if (last.op == nullptr || last.op->enqueued < ops->back().enqueued)
          last = {&comm, &member, &ops->back()};
      }
    }
  }
  return last;
}

/// After a collective that was not timed, a hang looks just like a job with nothing more to say.
Assessment untimed_silence(const Trace& trace, Nanos long_enough) {
  const auto [comm, member, op] = last_call_in(trace, std::nullopt);
  if (op == nullptr || known(op->end) || !member->transfers_of(*op).empty()) return {};
  const Rank& rank = *trace.rank(member->rank);
  const Nanos silence = rank.last_seen - op->enqueued;
  if (rank.ending != Ending::none || silence < long_enough) return {};
  return {.notes = {{.code = NoteCode::untimed_silence, .time = silence, .call = place_of(*comm, op)}}};
}

/// The ranks that may have gone on to calls that their recordings lack.
std::set<int> ranks_with_lost_endings(const Trace& trace) {
  std::set<int> ranks;
  std::map<int, const Op*> reached = last_reached(trace);
  for (const Rank& rank : trace.ranks) {
    const Op* op = reached[rank.rank];
    if (known(rank.last_drop) && (op == nullptr || rank.last_drop >= op->enqueued)) ranks.insert(rank.rank);
  }
  return ranks;
}

/// With no wait seen for long enough, the job may still hang where nothing was seen.
Assessment unseen_hang(const Trace& trace, Nanos long_enough) {
  std::vector<int> ranks;
  for (const int rank : ranks_with_lost_endings(trace)) {
    if (trace.rank(rank)->ending == Ending::none) ranks.push_back(rank);
  }
  if (ranks.empty()) return untimed_silence(trace, long_enough);
  return {.notes = {{.code = NoteCode::unseen_ending, .ranks = std::move(ranks)}}};
}

/// A rank whose last calls are not on record may be waiting too. It is named only by elimination: if the
/// waits end nowhere else, and it dropped no events, which a full disk does to the innocent as well.
template <class LeftEarly>
void spare_unseen_ranks(const Trace& trace, std::vector<RankWait>& waits, const LeftEarly& left_early) {
  std::set<int> ends;
  for (const RankWait& wait : waits) ends.insert(wait.awaited.begin(), wait.awaited.end());
  for (const RankWait& wait : waits) ends.erase(wait.rank);
  const std::set<int> cut_off = ranks_with_lost_endings(trace);
  std::set<int> spared;
  for (const int number : ends) {
    const Rank* rank = trace.rank(number);
    const bool unseen = rank == nullptr || (cut_off.contains(number) && !left_early(number));
    if (unseen && (ends.size() > 1 || (rank != nullptr && rank->dropped > 0))) spared.insert(number);
  }
  for (RankWait& wait : waits) {
    if (std::erase_if(wait.awaited, [&spared](int rank) { return spared.contains(rank); }) > 0)
      wait.awaited.push_back(kUnknownRank);
  }
}

CallPlace place_of(const Stall& stall) {
  return stall.comm == nullptr ? CallPlace{} : place_of(*stall.comm, stall.op);
}

/// The stalls as the wait graph takes them. They lasted from `began` to `until`.
std::vector<RankWait> waits_of(const Trace& trace, std::span<const Stall> stalls, Nanos began, Nanos until,
                               const FirstDeath& crash) {
  // Nearer to the hang's beginning than to its end, when time-outs kill the others one by one.
  const auto left_early = [&](int number) {
    const Nanos last_seen = trace.rank(number)->last_seen;
    // The end of a crashed rank's host is only its consequence.
    if (!crash.ranks.empty()) return crash.holds(number);
    return last_seen + kKilledTogether < until && 2 * (until - last_seen) > until - began;
  };
  const auto died_early = [&](int number) {
    return trace.rank(number)->ending == Ending::none && left_early(number);
  };
  std::map<const Communicator*, std::vector<int>> dead_in;
  for (const Communicator& comm : trace.communicators) {
    for (const Member& member : comm.members) {
      if (died_early(member.rank)) dead_in[&comm].push_back(member.rank);
    }
  }
  std::vector<RankWait> waits;
  for (const Stall& stall : stalls) {
    // A rank that died in a collective is what the others wait for, not one of them.
    if (died_early(stall.rank)) continue;
    std::vector<int> awaited = stall.absent.empty() ? dead_in[stall.comm] : stall.absent;
    waits.push_back({stall.rank, place_of(stall), stall.since, stall.length, {}, std::move(awaited)});
  }
  spare_unseen_ranks(trace, waits, left_early);
  return waits;
}

AwaitedRank what_became_of(const Trace& trace, int number, Nanos others_since, Nanos others_until) {
  const Rank* rank = trace.rank(number);
  if (rank == nullptr) return {Fate::no_recording};
  AwaitedRank awaited{
      .fate = rank->last_seen + kKilledTogether >= others_until ? Fate::alive
              : rank->ending == Ending::exited                  ? Fate::exited
              : rank->ending == Ending::closed                  ? Fate::destroyed_communicators
                                                                : Fate::killed,
      .has_gaps = known(rank->last_drop),
      .last_seen = rank->last_seen,
      .pid = rank->pid,
      .written_bytes = checkpoint_in_progress(*rank, others_since, others_until, kRunningPatience)};
  if (const auto [comm, member, op] = last_call_in(trace, number); op != nullptr) {
    awaited.last_call = place_of(*comm, op);
    awaited.called_at = op->enqueued;
    awaited.call_state = known(op->end)                      ? CallState::finished
                         : known(op->start)                  ? CallState::began
                         : (op->flags & format::kTimed) != 0 ? CallState::never_began
                                                             : CallState::untimed;
  }
  return awaited;
}

/// Programs give rank 0 what only one rank does, such as evaluating and saving. Another rank that keeps the
/// rest waiting has no such excuse, and a thread that spins there is most likely waiting for a stuck GPU.
void allow_for_first_rank(const Trace& trace, Nanos until, AwaitedRank& awaited, Hang& hang) {
  const bool is_outside =
      awaited.call_state == CallState::finished || awaited.call_state == CallState::untimed;
  if (awaited.fate != Fate::alive || !awaited.last_call || !is_outside ||
      until - hang.waiter.since >= kLongestPause)
    return;
  awaited.is_busy = works_on_its_cpu(*trace.rank(0), hang.waiter.since, until);
  hang.may_go_on = trace.running;
  hang.may_be_pause |= trace.running;
}

void add_recorded_facts(const Trace& trace, std::span<const Stall> stalls, Nanos until,
                        const FirstDeath& crash, Finding& finding) {
  Hang& hang = std::get<Hang>(finding.detail);
  hang.steps_recorded = trace.level == Level::steps;
  if (hang.shape == HangShape::all_arrived) {
    const Stall& own = *std::ranges::find_if(stalls, [&](const Stall& stall) {
      return stall.rank == hang.waiter.rank && place_of(stall).comm == finding.comm;
    });
    hang.stuck_step = find_stuck_step(own);
    hang.untimed = own.op != nullptr && !known(own.op->start) && !hang.stuck_step;
  }
  if (const std::optional<StuckStep>& step = hang.stuck_step) {
    finding.ranks = {step->on_the_wire() ? step->sender : step->receiver};
    if (step->on_the_wire()) finding.peer = step->receiver;
  }
  const std::optional<int> rank = finding.rank();
  if (!rank) return;
  if (hang.shape == HangShape::absent_rank)
    hang.awaited = what_became_of(trace, *rank, hang.waiter.since, until);
  if (hang.awaited && crash.holds(*rank)) hang.awaited->fate = Fate::killed;
  if (hang.awaited && *rank == 0) allow_for_first_rank(trace, until, *hang.awaited, hang);
  Finding accused = finding_against(trace, Cause::hang, finding.ranks);
  finding.host = std::move(accused.host);
  finding.gpu = std::move(accused.gpu);
  const bool is_at_work = is_saving(finding) || (hang.awaited && hang.awaited->is_busy);
  // A rank that left by itself, as after an exception, would have left on any host.
  const bool left = hang.awaited && (hang.awaited->fate == Fate::exited ||
                                     hang.awaited->fate == Fate::destroyed_communicators);
  if (hang.shape != HangShape::cycle && !hang.may_be_pause && !is_at_work && !left)
    finding.suspect_hosts = std::move(accused.suspect_hosts);
}

/// `got_over` is the job's ordinary wait.
Assessment judge_stalls(const JobModel& model, std::vector<Stall> stalls, const FirstDeath& crash,
                        Nanos got_over, std::optional<Nanos> patience) {
  const Trace& trace = model.trace;
  const Nanos unusual = std::max(kEndedPatience, kOverLongestWait * got_over);
  Nanos enough =
      patience.value_or(std::max(trace.running ? kRunningPatience : std::min(kRunningPatience, unusual),
                                 scaled(got_over, kJustOverLongestWait)));
  const Nanos long_silence = std::max(enough, patience.value_or(kRunningPatience));
  if (stalls.empty()) stalls = stalls_among_untimed(trace, long_silence);
  if (stalls.empty()) {
    Assessment unseen = unseen_hang(trace, long_silence);
    return unseen.notes.empty() ? find_standstill(model, patience) : unseen;
  }

  const Stall longest = std::ranges::max(stalls, {}, &Stall::length);
  if (!patience) enough = std::max(enough, scaled(longest_like_wait(model, longest), kJustOverLongestWait));
  const bool certain =
      std::ranges::any_of(stalls, &Stall::certain) ||
      (!trace.running && longest.length > kOverLongestWait * got_over && one_died_first(trace, longest));
  if (longest.length < enough && !certain) {
    // A crash can end all ranks before their signs of life tell which was first.
    const bool ended_in_odd_wait =
        !trace.running && !longest.absent.empty() &&
        longest.length > std::max(kKilledTogether / 2, kOverLongestWait * got_over);
    if (longest.length < std::min(enough, unusual) / 2 && !ended_in_odd_wait)
      return unseen_hang(trace, long_silence);
    return {.notes = {{.code = NoteCode::standstill,
                       .ranks = {longest.rank},
                       .time = longest.length,
                       .whole = enough,
                       .call = place_of(longest)}}};
  }
  // Elsewhere the job may be going on, and be caught in the middle of an ordinary collective.
  std::erase_if(stalls, [&](const Stall& stall) {
    return !stall.certain && stall.length < std::min(longest.length, kEndedPatience) / 2;
  });
  Nanos until = kUnknownTime;
  for (const Stall& stall : stalls) until = std::max(until, stall.since + stall.length);

  Assessment hangs{follow_waits(waits_of(trace, stalls, longest.since, until, crash))};
  // Ranks that cannot be seen may well be waiting for the one that can.
  const auto ends_unseen = [](const Finding& each) {
    return each.ranks.empty() && std::get<Hang>(each.detail).shape == HangShape::absent_rank;
  };
  if (std::ranges::any_of(hangs.findings, [](const Finding& each) { return !each.ranks.empty(); }))
    std::erase_if(hangs.findings, ends_unseen);
  for (Finding& finding : hangs.findings) {
    std::get<Hang>(finding.detail).may_be_pause =
        !certain && longest.length < patience.value_or(kRunningPatience);
    add_recorded_facts(trace, stalls, until, crash, finding);
  }
  if (trace.running && !patience) excuse_pauses(hangs);
  return hangs;
}

}  // namespace

Assessment find_hangs(const JobModel& model, std::optional<Nanos> patience) {
  std::vector<Stall> stalls = find_stalls(model.trace, model.matches);
  FirstDeath death = find_first_death(model.trace);
  const Nanos got_over = ordinary_wait(model);
  // A hang also ends with one process first: the one whose time-out struck.
  const Nanos long_before = std::max(kEndedPatience / 2, kOverLongestWait * got_over);
  if (std::ranges::any_of(stalls, [&](const Stall& stall) { return stall.since + long_before < death.time; }))
    death = {};
  bool is_awaited = false;
  for (Stall& stall : stalls) {
    if (death.holds(stall.rank) || !waits_for(stall, death)) continue;
    is_awaited = true;
    stall.certain |= death.sure;
  }
  Assessment hangs = judge_stalls(model, std::move(stalls), is_awaited && death.sure ? death : FirstDeath{},
                                  got_over, patience);
  if (hangs.findings.empty() && (is_awaited || death.sure))
    hangs.note({.code = NoteCode::died_first, .ranks = death.ranks, .time = death.outlived});
  if (hangs.findings.empty() && hangs.notes.empty() && lacks_its_last_moments(model.trace))
    hangs.note({NoteCode::ending_not_copied});
  return hangs;
}

}  // namespace collsight
