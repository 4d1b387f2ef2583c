#include "analysis/diagnose/hang/wait_graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/diagnose/hang/stuck_step.hpp"
#include "analysis/diagnose/phrases.hpp"

namespace collsight {
namespace {

std::vector<int> ranks_of(const Stalls& stalls) {
  std::vector<int> ranks;
  for (const Stall* stall : stalls) ranks.push_back(stall->rank);
  return ranks;
}

std::string last_deed(const Trace& trace, int rank) {
  const Op* last = nullptr;
  const Communicator* where = nullptr;
  for (const Communicator& comm : trace.communicators) {
    for (const Member& member : comm.members) {
      for (const std::vector<Op>* ops : {&member.collectives, &member.messages}) {
        if (member.rank != rank || ops->empty() ||
            (last != nullptr && last->enqueued >= ops->back().enqueued))
          continue;
        last = &ops->back();
        where = &comm;
      }
    }
  }
  if (last == nullptr) return "It never enqueued a collective.";
  const bool watched = known(last->start) || (last->flags & format::kTimed) != 0;
  const char* fate = known(last->end)     ? ", which finished"
                     : known(last->start) ? ", which began"
                     : watched            ? ", which its GPU never began"
                                          : "";
  return fmt::format("Its last call, at {}, was {} on {}{}.", show_time(last->enqueued),
                     show_op(*last, *where), show_communicator(*where), fate);
}

void add_fate(const Trace& trace, int number, Nanos others_until, Finding& finding) {
  const Rank* rank = trace.rank(number);
  if (number < 0) {
    finding.evidence.emplace_back(
        "Every recorded rank is waiting, and the recordings do not show for which.");
    finding.advice =
        "If hosts record to their own disks, copy the files together. Otherwise see in the logs which ranks "
        "never started.";
    return;
  }
  if (rank == nullptr) {
    finding.evidence.emplace_back(
        "It left no recording, so it is named by elimination: every recorded rank is waiting.");
    finding.advice =
        "See whether it ever started, and in its log and its host's whether it died. If it records to a "
        "local disk, copy its files here.";
    return;
  }
  finding.evidence.push_back(last_deed(trace, number));
  if (known(rank->last_drop))
    finding.evidence.emplace_back("Its recording has gaps, so it may have got further.");
  if (rank->ending != Ending::none && rank->last_seen + kKilledTogether < others_until) {
    finding.evidence.push_back(
        fmt::format("It {} at {}.", rank->ending == Ending::exited ? "exited" : "destroyed its communicators",
                    show_time(rank->last_seen)));
    finding.advice =
        "Look in its log for an exception, and for a loop that ends sooner on it, as with uneven data.";
  } else if (rank->last_seen + kKilledTogether < others_until) {
    finding.evidence.push_back(fmt::format("Its last sign of life was at {}: it was killed or stopped.",
                                           show_time(rank->last_seen)));
    finding.advice =
        "Look in its log and its host's dmesg for a crash, the out-of-memory killer or an Xid error.";
  } else {
    finding.evidence.push_back(
        fmt::format("Its process {} was still alive at {}.", rank->pid, show_time(rank->last_seen)));
    finding.advice =
        "Take its stack with py-spy or gdb. Look for a skipped call, a blocked data loader or a kernel that "
        "never ends.";
  }
}

/// `direct` wait for the culprit itself.
Finding start_finding(const Trace& trace, std::optional<int> culprit, const Stalls& direct) {
  Finding finding = culprit ? finding_against(trace, Cause::hang, *culprit) : Finding{.cause = Cause::hang};
  const Stall& longest = longest_of(direct);
  if (longest.comm != nullptr) finding.comm = longest.comm->id;
  finding.since = longest.since;
  finding.lost = longest.length;
  Stalls together = direct;
  std::erase_if(together, [&longest](const Stall* stall) { return stall->comm != longest.comm; });
  finding.evidence.push_back(fmt::format("Waiting in {} for {}, from {} on: {}.", show_place(longest),
                                         show_time(longest.length), show_time(longest.since),
                                         show_ranks(ranks_of(together))));
  Stalls elsewhere = direct;
  std::erase_if(elsewhere, [&longest](const Stall* stall) { return stall->comm == longest.comm; });
  if (!elsewhere.empty())
    finding.evidence.push_back(
        fmt::format("Waiting for it in other groups: {}.", show_ranks(ranks_of(elsewhere))));
  return finding;
}

class WaitGraph {
 public:
  WaitGraph(const Trace& trace, const Stalls& stalls) : trace_(trace) {
    for (const Stall* stall : stalls) until_ = std::max(until_, stall->since + stall->length);
    began_ = longest_of(stalls).since;
    // A rank that died in a collective is what the others wait for, not one of them.
    for (const Stall* stall : stalls) {
      if (!died_early(stall->rank)) of_rank_[stall->rank].push_back(stall);
    }
    std::map<const void*, std::vector<int>> dead_in;
    for (const auto& [rank, own] : of_rank_) {
      for (const Stall* stall : own) {
        if (stall->absent.empty() && stall->comm != nullptr && !dead_in.contains(stall->comm))
          dead_in[stall->comm] = dead_members(*stall->comm);
        const std::vector<int> awaited =
            stall->absent.empty() ? dead_in[stall->comm] : nameable(stall->absent);
        for (const int other : awaited) waiting_for_[other].push_back(stall);
        if (awaited.empty()) stuck_together_[stall->comm].push_back(stall);
      }
    }
  }

  std::vector<Finding> findings() {
    std::vector<Finding> found;
    for (const auto& [rank, direct] : waiting_for_) {
      if (!of_rank_.contains(rank)) found.push_back(never_arrived(rank, direct));
    }
    for (const auto& [comm, stalls] : stuck_together_) {
      if (!explained_.contains(stalls.front()->rank)) found.push_back(all_arrived(stalls));
    }
    for (const auto& [rank, own] : of_rank_) {
      if (!explained_.contains(rank)) found.push_back(cycle_from(rank));
    }
    return found;
  }

 private:
  /// Of several ranks with no recording, all but one may be waiting too. They become one of unknown number.
  [[nodiscard]] std::vector<int> nameable(std::vector<int> absent) const {
    const auto unrecorded = [this](int rank) { return trace_.rank(rank) == nullptr; };
    if (std::ranges::count_if(absent, unrecorded) < 2) return absent;
    std::erase_if(absent, unrecorded);
    absent.push_back(-1);
    return absent;
  }

  /// Nearer to the hang's beginning than to its end, when time-outs kill the others one by one.
  [[nodiscard]] bool died_early(int number) const {
    const Rank& rank = *trace_.rank(number);
    return rank.ending == Ending::none && rank.last_seen + kKilledTogether < until_ &&
           2 * (until_ - rank.last_seen) > until_ - began_;
  }

  [[nodiscard]] std::vector<int> dead_members(const Communicator& comm) const {
    std::vector<int> dead;
    for (const Member& member : comm.members) {
      if (died_early(member.rank)) dead.push_back(member.rank);
    }
    return dead;
  }

  /// Marks all that wait for `ranks`, however indirectly, and notes those that do so from elsewhere.
  void explain(std::vector<int> ranks, Finding& finding) {
    const std::size_t direct = ranks.size();
    std::set<int> seen(ranks.begin(), ranks.end());
    for (std::size_t at = 0; at < ranks.size(); ++at) {
      const auto waiting = waiting_for_.find(ranks[at]);
      if (!explained_.insert(ranks[at]).second || waiting == waiting_for_.end()) continue;
      for (const Stall* stall : waiting->second) {
        if (seen.insert(stall->rank).second) ranks.push_back(stall->rank);
      }
    }
    ranks.erase(ranks.begin(), ranks.begin() + static_cast<std::ptrdiff_t>(direct));
    if (!ranks.empty())
      finding.evidence.push_back(fmt::format("Stuck behind those, in other groups: {}.", show_ranks(ranks)));
  }

  Finding never_arrived(int rank, const Stalls& direct) {
    Finding finding = start_finding(trace_, rank < 0 ? std::nullopt : std::optional(rank), direct);
    const bool in_set_up = longest_of(direct).op == nullptr;
    finding.summary =
        fmt::format("The job hangs{}: the others wait for {}.", in_set_up ? " in communicator set-up" : "",
                    rank < 0 ? "a rank that left no recording" : show_rank(trace_, rank));
    add_fate(trace_, rank, until_, finding);
    explain(ranks_of(direct), finding);
    return finding;
  }

  Finding all_arrived(const Stalls& stalls) {
    const Stall& longest = longest_of(stalls);
    const std::optional<StuckStep> step = find_stuck_step(longest);
    Finding finding = start_finding(trace_, step ? std::optional(step->rank) : std::nullopt, stalls);
    if (step) {
      finding.peer = step->peer;
      finding.summary = fmt::format("The job hangs although every rank arrived: progress stopped at {}.",
                                    show_rank(trace_, step->rank));
      finding.evidence.push_back(step->evidence);
      finding.advice = step->peer ? "Check the link between the two, and both hosts' dmesg and port counters."
                                  : "Take its stacks, and check its GPU with nvidia-smi and dmesg.";
    } else if (longest.op == nullptr) {
      finding.summary = "The job hangs in communicator set-up, although every rank has begun it.";
      finding.advice =
          "Check that the hosts reach each other on NCCL_SOCKET_IFNAME; NCCL_DEBUG=INFO shows the addresses "
          "tried.";
    } else {
      finding.summary = "The job hangs although every rank arrived.";
      finding.advice =
          trace_.level < Level::steps
              ? "Record at level steps to see the channel, peer and step at which progress stops."
              : "No network step is stuck, so check the GPUs and NVLink with nvidia-smi and dmesg.";
    }
    explain(ranks_of(stalls), finding);
    return finding;
  }

  Finding cycle_from(int rank) {
    Stalls path;
    const auto place_of = [&path](int each) {
      return std::find_if(path.begin(), path.end(), [each](auto* stall) { return stall->rank == each; });
    };
    while (place_of(rank) == path.end()) {
      path.push_back(of_rank_.at(rank).front());
      rank = path.back()->absent.empty() ? rank : path.back()->absent.front();
    }
    path.erase(path.begin(), place_of(rank));
    // The likeliest to have gone astray is the one that most ranks wait for.
    const auto awaited = [this](const Stall* stall) { return waiting_for_[stall->rank].size(); };
    std::rotate(
        path.begin(),
        std::max_element(path.begin(), path.end(), [&](auto* a, auto* b) { return awaited(a) < awaited(b); }),
        path.end());

    Finding finding = start_finding(trace_, path.front()->rank, {path.back()});
    finding.peer = path.back()->rank;
    finding.summary =
        fmt::format("The job hangs in a cycle: {} wait for each other.", show_ranks(ranks_of(path)));
    finding.evidence.clear();
    finding.suspect_hosts.clear();
    for (std::size_t at = 0; at < path.size(); ++at) {
      finding.evidence.push_back(fmt::format("Rank {} has waited {} for rank {} in {}.", path[at]->rank,
                                             show_time(path[at]->length), path[(at + 1) % path.size()]->rank,
                                             show_place(*path[at])));
    }
    finding.advice = "Make every rank issue its collectives on these communicators in the same order.";
    explain(ranks_of(path), finding);
    return finding;
  }

  const Trace& trace_;
  Nanos until_ = kUnknownTime;
  Nanos began_{};
  std::map<int, Stalls> of_rank_;
  std::map<int, Stalls> waiting_for_;
  std::map<const Communicator*, Stalls> stuck_together_;
  std::set<int> explained_;
};

}  // namespace

const Stall& longest_of(const Stalls& stalls) {
  return **std::max_element(stalls.begin(), stalls.end(),
                            [](auto* a, auto* b) { return a->length < b->length; });
}

std::vector<Finding> follow_waits(const Trace& trace, const Stalls& stalls) {
  return WaitGraph(trace, stalls).findings();
}

std::string show_place(const Stall& stall) {
  if (stall.comm == nullptr) return "the set-up of their first communicator";
  return (stall.op == nullptr ? "the set-up of " : show_op(*stall.op, *stall.comm) + " on ") +
         show_communicator(*stall.comm);
}

}  // namespace collsight
