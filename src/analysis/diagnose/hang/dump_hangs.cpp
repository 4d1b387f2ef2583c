#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/diagnose/causes.hpp"
#include "analysis/diagnose/evidence.hpp"
#include "analysis/diagnose/hang/dump_waits.hpp"
#include "analysis/diagnose/phrases.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

class DumpHangs {
 public:
  DumpHangs(const DumpWaits& waits, const Evidence& evidence)
      : waits_(waits), began_unix_ns_(evidence.dumped_calls.began_unix_ns), all_read_(evidence.unread == 0) {
    for (const auto& [rank, own] : waits.ranks) {
      for (const int other : own.waits_for) waiting_for_[other].push_back(rank);
    }
  }

  std::vector<Finding> findings() {
    std::vector<Finding> found;
    std::vector<int> undumped;
    for (const auto& [rank, waiters] : waiting_for_) {
      if (!waits_.ranks.contains(rank)) {
        undumped.push_back(rank);
      } else if (!of(rank).waits_in) {
        found.push_back(stopped(rank, waiters));
      }
    }
    // With many dumps missing, it is likelier that they were not collected than that all those ranks died.
    // And a dump that could not be read may be that of a rank which only waits.
    if (2 * undumped.size() > waits_.ranks.size() + 1 || (!all_read_ && !undumped.empty())) {
      found.push_back(too_few_dumps(undumped));
    } else {
      for (const int rank : undumped) found.push_back(left_no_dump(rank));
    }
    const bool has_culprit = !found.empty();
    for (const auto& [rank, own] : waits_.ranks) {
      if (!own.waits_in || !own.waits_for.empty() || explained_.contains(rank)) continue;
      Finding finding = all_arrived(rank);
      if (!has_culprit) found.push_back(std::move(finding));
    }
    for (const auto& [rank, own] : waits_.ranks) {
      if (own.waits_in && !explained_.contains(rank)) found.push_back(cycle_from(rank));
    }
    return found;
  }

 private:
  [[nodiscard]] const DumpedRank& of(int rank) const { return waits_.ranks.at(rank); }

  static bool same_call(const DumpedCall& a, const DumpedCall& b) {
    return b && a.group == b.group && a.entry->seq == b.entry->seq && a.entry->message == b.entry->message;
  }

  /// Begins with the call that most clearly lacks the culprit, and marks all that wait, however indirectly.
  Finding from_waiters(std::optional<int> culprit, std::vector<int> waiters) {
    const int witness =
        std::ranges::max(waiters, {}, [this](int rank) { return std::pair(of(rank).never_enqueued, -rank); });
    const DumpedCall& call = of(witness).waits_in;
    std::vector<int> there;
    std::ranges::copy_if(waiters, std::back_inserter(there),
                         [&](int rank) { return same_call(call, of(rank).waits_in); });
    Finding finding{.cause = Cause::hang,
                    .rank = culprit,
                    .comm = call.group->id,
                    .since = Nanos{call.entry->created_unix_ns - began_unix_ns_},
                    .evidence = {fmt::format("Waiting in {}: {}.", show_call(call), show_ranks(there))}};
    if (!call.entry->caller.empty())
      finding.evidence.push_back(fmt::format("Rank {} called it at {}.", witness, call.entry->caller));
    if (culprit && of(witness).never_enqueued) {
      const std::int64_t last = waits_.progress.at(call.group).at(*culprit).enqueued;
      finding.evidence.push_back(fmt::format("Rank {} never enqueued it{}.", *culprit,
                                             last < 0 ? "" : fmt::format(": its last there is #{}", last)));
    }
    std::set<int> behind(waiters.begin(), waiters.end());
    for (std::size_t at = 0; at < waiters.size(); ++at) {
      explained_.insert(waiters[at]);
      const auto more = waiting_for_.find(waiters[at]);
      for (const int rank : more == waiting_for_.end() ? std::span<const int>() : more->second) {
        if (behind.insert(rank).second) waiters.push_back(rank);
      }
    }
    for (const int rank : there) behind.erase(rank);
    if (!behind.empty())
      finding.evidence.push_back(
          fmt::format("Stuck in other calls because of it: {}.", show_ranks({behind.begin(), behind.end()})));
    return finding;
  }

  Finding stopped(int rank, const std::vector<int>& waiters) {
    Finding finding = from_waiters(rank, waiters);
    finding.summary = fmt::format("The job hangs: the others wait for rank {}.", rank);
    if (const DumpedCall& own = of(rank).overtaken) {
      finding.evidence.push_back(
          fmt::format("It still stands in {}, which others have finished: its GPU or its watchdog stopped.",
                      show_call(own)));
      finding.advice = "Look in its log and its host's dmesg for a CUDA or Xid error.";
    } else {
      finding.evidence.emplace_back("It has no unfinished call, so it stopped outside the collectives.");
      finding.advice =
          "Look in its log for an exception, and take its stack with py-spy: a blocked data loader, a held "
          "lock, or a branch that skipped the call.";
    }
    return finding;
  }

  Finding left_no_dump(int rank) {
    Finding finding = from_waiters(rank, waiting_for_.at(rank));
    finding.summary = fmt::format("The job hangs: the others wait for rank {}, which left no dump.", rank);
    finding.evidence.emplace_back(
        "It is named by elimination: every rank of that call with a dump has arrived.");
    finding.advice =
        "See in its log and its host's whether it died. If it dumped to a local disk, copy the file here.";
    return finding;
  }

  Finding too_few_dumps(const std::vector<int>& undumped) {
    std::set<int> waiters;
    for (const int rank : undumped)
      waiters.insert(waiting_for_.at(rank).begin(), waiting_for_.at(rank).end());
    Finding finding = from_waiters(std::nullopt, {waiters.begin(), waiters.end()});
    finding.summary = "The job hangs, but too few ranks' dumps are here to tell whom it waits for.";
    finding.advice = "Copy every rank's dump into one folder.";
    return finding;
  }

  Finding all_arrived(int first) {
    const DumpedCall& call = of(first).waits_in;
    std::vector<int> ranks;
    for (const auto& [rank, entries] : call.group->entries) {
      if (of(rank).waits_in.group == call.group && of(rank).waits_for.empty()) ranks.push_back(rank);
    }
    Finding finding = from_waiters(std::nullopt, ranks);
    finding.summary = "The job hangs although every rank arrived.";
    finding.advice =
        "Check the network and the GPUs, and NCCL's warnings. collsight record --level steps shows the link "
        "on which progress stops.";
    return finding;
  }

  Finding cycle_from(int rank) {
    constexpr std::size_t kMostLinksShown = 8;
    const int start = rank;
    std::vector<int> path;
    for (std::set<int> seen; seen.insert(rank).second; rank = of(rank).waits_for.front())
      path.push_back(rank);
    path.erase(path.begin(), std::ranges::find(path, rank));
    // The likeliest to have gone astray is the one that most ranks wait for.
    std::ranges::rotate(
        path, std::ranges::max_element(path, {}, [this](int each) { return waiting_for_.at(each).size(); }));
    Finding finding = from_waiters(path.front(), {path.back()});
    explained_.insert(start);
    finding.peer = path.back();
    finding.summary = fmt::format("The job hangs in a cycle: {} wait for each other.", show_ranks(path));
    finding.evidence.clear();
    for (std::size_t at = 0; at < std::min(path.size(), kMostLinksShown); ++at) {
      finding.evidence.push_back(fmt::format("Rank {} waits for rank {} in {}.", path[at],
                                             path[(at + 1) % path.size()], show_call(of(path[at]).waits_in)));
    }
    finding.advice = "Make every rank issue its calls on these groups in the same order.";
    return finding;
  }

  const DumpWaits& waits_;
  std::int64_t began_unix_ns_;
  bool all_read_;
  std::map<int, std::vector<int>> waiting_for_;
  std::set<int> explained_;
};

void add_standings(const DumpWaits& waits, Diagnosis& diagnosis) {
  constexpr std::size_t kMostStandings = 16;
  std::map<std::string, std::vector<int>> by_call;
  for (const auto& [rank, own] : waits.ranks) {
    const DumpedCall& call = own.waits_in ? own.waits_in : own.overtaken;
    by_call[call ? "in " + show_call(call) : "no unfinished call"].push_back(rank);
  }
  std::vector<std::pair<std::string, std::vector<int>>> standings(by_call.begin(), by_call.end());
  std::ranges::sort(standings, {}, [](const auto& each) {
    return std::pair(-std::ssize(each.second), each.second.front());
  });
  for (const auto& [call, ranks] : std::span(standings).first(std::min(kMostStandings, standings.size())))
    diagnosis.facts.emplace_back(capitalised(show_ranks(ranks)), call);
  if (standings.size() > kMostStandings)
    diagnosis.facts.emplace_back("Other ranks",
                                 "in " + counted(standings.size() - kMostStandings, "other call"));
}

/// Gloo marks a call that timed out like one that finished, and healthy ranks may dump at different moments.
bool note_laggards(const DumpWaits& waits, Diagnosis& diagnosis) {
  for (const auto& [group, members] : waits.progress) {
    std::int64_t most = -1;
    for (const auto& [rank, progress] : members) most = std::max(most, progress.finished);
    std::vector<int> behind;
    for (const auto& [rank, progress] : members) {
      if (progress.finished < most && progress.enqueued >= 0) behind.push_back(rank);
    }
    if (behind.empty()) continue;
    diagnosis.notes.push_back(
        fmt::format("In {}, others have got to #{}, but not {}. No dump shows a wait for that, so they may "
                    "only have been taken at different moments.",
                    group->name, most, show_ranks(behind)));
    return true;
  }
  return false;
}

/// Some versions of PyTorch count a batch of messages as a collective, although not every rank takes part.
bool counts_batches(const ProcessGroup& group) {
  return std::ranges::any_of(group.entries, [](const auto& own) {
    return std::ranges::adjacent_find(own.second, [](const FlightEntry* first, const FlightEntry* next) {
             return first->message && !next->message && next->operation == "coalesced";
           }) != own.second.end();
  });
}

void judge_dumped_calls(const Trace& calls, const std::vector<ProcessGroup>& groups, Diagnosis& diagnosis) {
  const Matches matches(calls);
  for (Finding& finding : find_mismatches(calls, matches)) {
    if (!counts_batches(*std::ranges::find(groups, finding.comm, &ProcessGroup::id)))
      add_finding(diagnosis, std::move(finding));
  }
  for (Finding& finding : find_differing_settings(calls)) add_finding(diagnosis, std::move(finding));
  if (!calls.missing_ranks().empty())
    diagnosis.notes.push_back(fmt::format("No dump from {}.", show_ranks(calls.missing_ranks())));
  if (diagnosis.level) return;
  diagnosis.level = Level::ops;
  diagnosis.ranks = calls.world;
  diagnosis.missing_ranks = calls.missing_ranks();
  diagnosis.duration = calls.end();
  diagnosis.ops = static_cast<std::size_t>(std::ranges::count_if(
      matches.all(), [](const Match& match) { return std::ranges::count(match.ops, nullptr) == 0; }));
}

}  // namespace

bool judge_dumps(const Evidence& evidence, Diagnosis& diagnosis) {
  const std::vector<FlightDump>& dumps = evidence.dumps;
  const std::vector<ProcessGroup> groups = process_groups(dumps);
  judge_dumped_calls(evidence.dumped_calls, groups, diagnosis);
  const DumpWaits waits = find_dump_waits(dumps, groups);

  const std::vector<Finding> hangs = DumpHangs(waits, evidence).findings();
  for (const Finding& hang : hangs) {
    const auto cause = std::ranges::find_if(diagnosis.findings, [&hang](const Finding& each) {
      return each.cause == Cause::mismatch && each.comm == hang.comm;
    });
    if (cause != diagnosis.findings.end() && !hang.rank) {
      cause->evidence.push_back("The job then hung. " + hang.evidence.front());
    } else {
      add_finding(diagnosis, hang);
    }
  }
  add_standings(waits, diagnosis);
  if (!hangs.empty())
    diagnosis.notes.emplace_back(
        "A dump does not say how long its calls had stood. If these were taken of a running job, take them "
        "again to see whether it moves.");
  if (groups.empty())
    diagnosis.notes.emplace_back(
        "The dumps have no entries. They hold only unfinished calls, or TORCH_FR_BUFFER_SIZE was 0.");
  return !groups.empty() && (!hangs.empty() || !note_laggards(waits, diagnosis)) && dumps.size() > 1 &&
         evidence.dumped_calls.missing_ranks().empty();
}

}  // namespace collsight
