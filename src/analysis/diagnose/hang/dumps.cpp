// Hangs and mismatches in flight-recorder dumps.
#include <algorithm>
#include <set>

#include "analysis/diagnose/hang/hang.hpp"
#include "analysis/diagnose/hang/wait_graph.hpp"

namespace collsight {
namespace {

std::vector<RankWait> waits_of(const DumpWaits& dumped, const Evidence& evidence) {
  std::vector<RankWait> waits;
  std::set<int> undumped;
  for (const auto& [rank, own] : dumped.ranks) {
    if (!own.waits_in) continue;
    const FlightEntry& entry = *own.waits_in.entry;
    waits.push_back({rank, place_of(own.waits_in),
                     Nanos{entry.created_unix_ns - evidence.dumped_calls.began_unix_ns}, std::nullopt,
                     entry.caller, own.waits_for, own.never_enqueued});
    std::ranges::copy_if(own.waits_for, std::inserter(undumped, undumped.end()),
                         [&dumped](int other) { return !dumped.ranks.contains(other); });
  }
  // With many dumps missing, it is likelier that they were not collected than that all those ranks died.
  // And a dump that could not be read may be that of a rank which only waits.
  if (2 * undumped.size() <= dumped.ranks.size() + 1 && evidence.unread == 0) {
    // And so does one whose log has a time-out.
    std::set<int> reported;
    for (const JobLog& job : evidence.jobs) reported.merge(job.timed_out_ranks());
    std::erase_if(undumped, [&reported](int rank) { return !reported.contains(rank); });
  }
  for (RankWait& wait : waits) {
    if (std::erase_if(wait.awaited, [&undumped](int other) { return undumped.contains(other); }) > 0)
      wait.awaited.push_back(kUnknownRank);
  }
  return waits;
}

AwaitedRank what_became_of(const DumpWaits& dumped, int rank, const RankWait& waiter) {
  const auto own = dumped.ranks.find(rank);
  if (own == dumped.ranks.end()) return {Fate::no_dump};
  AwaitedRank awaited{.fate = Fate::outside_collectives};
  if (own->second.overtaken) {
    awaited.fate = Fate::overtaken;
    awaited.last_call = place_of(own->second.overtaken);
  }
  if (waiter.never_enqueued) {
    const std::int64_t last =
        dumped.progress.at(dumped.ranks.at(waiter.rank).waits_in.group).at(rank).enqueued;
    awaited.never_enqueued = last < waiter.call.seq;
    if (last >= 0 && awaited.never_enqueued) awaited.last_seq = last;
  }
  return awaited;
}

std::vector<Finding> find_dump_hangs(const DumpWaits& dumped, const Evidence& evidence) {
  std::vector<Finding> hangs = follow_waits(waits_of(dumped, evidence));
  const auto has_shape = [](HangShape shape) {
    return [shape](const Finding& each) { return std::get<Hang>(each.detail).shape == shape; };
  };
  // Ranks dump at different moments, so one that is only caught in a call is no second hang.
  if (std::ranges::any_of(hangs, has_shape(HangShape::absent_rank)))
    std::erase_if(hangs, has_shape(HangShape::all_arrived));
  for (Finding& finding : hangs) {
    Hang& hang = std::get<Hang>(finding.detail);
    hang.from_dumps = true;
    if (const std::optional<int> rank = finding.rank(); rank && hang.shape == HangShape::absent_rank)
      hang.awaited = what_became_of(dumped, *rank, hang.waiter);
  }
  return hangs;
}

/// PyTorch's watchdog looks every 100 ms. In a job that stands still, each rank's last look thus falls
/// anywhere in that time after its last call, and hardly within a quarter of it on them all.
constexpr Nanos kInOneMoment = std::chrono::milliseconds{25};
/// A wait that is known to be shorter is no hang.
constexpr Nanos kShortestDumpedHang = std::chrono::seconds{1};

/// When the dumps were taken, where they show that it was while the job moved. A dump does not hold its time.
std::optional<Nanos> moment_in_motion(const std::vector<FlightDump>& dumps) {
  Nanos oldest = Nanos::max();
  Nanos newest{};
  bool found_by_dump = false;
  for (const FlightDump& dump : dumps) {
    Nanos noticed{};
    Nanos called{};
    for (const FlightEntry& entry : dump.entries) {
      if (!entry.finished && entry.retired == true) return std::nullopt;
      // Dumping looks at the calls too, and may find an end before the watchdog does.
      found_by_dump |= entry.completed_unix_ns > 0 && entry.retired == false;
      noticed = std::max(noticed, Nanos{entry.completed_unix_ns});
      called = std::max(called, Nanos{entry.created_unix_ns});
    }
    oldest = std::min({oldest, noticed, called});
    newest = std::max({newest, noticed, called});
  }
  const bool in_one_moment = dumps.size() > 1 && newest - oldest <= kInOneMoment;
  return found_by_dump || in_one_moment ? std::optional(newest) : std::nullopt;
}

/// A file is no older than its dump. So if all ranks' were written soon after a wait began, it was short.
bool were_written_soon_after(const Evidence& evidence, Nanos since) {
  // The least time-out that jobs are given, and what a running job needs for a hang.
  constexpr Nanos kSoon = std::chrono::seconds{10};
  const Trace& calls = evidence.dumped_calls;
  const auto gave_up = [](const FlightEntry& entry) { return !entry.finished && entry.retired == true; };
  const bool has_failed = std::ranges::any_of(evidence.jobs, &JobLog::has_exit_or_report);
  return !has_failed && calls.missing_ranks().empty() &&
         std::ranges::all_of(evidence.dumps, [&](const FlightDump& dump) {
           const Nanos written = dump.written - Nanos{calls.began_unix_ns};
           // Some archives and file systems keep only whole seconds.
           return written > since - std::chrono::seconds{2} &&
                  written < since + kSoon - std::chrono::seconds{2} &&
                  std::ranges::none_of(dump.entries, gave_up);
         });
}

/// Takes out the waits that had only just begun, with a note. True if there were any.
bool note_short_waits(const Evidence& evidence, std::vector<Finding>& hangs, Assessment& assessment) {
  const std::optional<Nanos> moment = moment_in_motion(evidence.dumps);
  const auto is_short = [&](const Finding& each) {
    const Nanos since = std::get<Hang>(each.detail).waiter.since;
    return (moment && *moment - Nanos{evidence.dumped_calls.began_unix_ns} - since < kShortestDumpedHang) ||
           were_written_soon_after(evidence, since);
  };
  const auto first = std::ranges::find_if(hangs, is_short);
  if (first == hangs.end()) return false;
  assessment.note({.code = NoteCode::dumps_in_motion,
                   .ranks = first->ranks,
                   .call = std::get<Hang>(first->detail).waiter.call});
  std::erase_if(hangs, is_short);
  return true;
}

/// The last collective of a group that is known to have run on all its ranks. One that ends after a long wait
/// may only have timed out or been aborted.
std::int64_t last_run_by_all(const ProcessGroup& group) {
  std::int64_t last = -1;
  for (const auto& [rank, entries] : group.entries) {
    for (const FlightEntry* entry : entries) {
      const bool was_quick = entry->finished && entry->completed_unix_ns > 0 &&
                             Nanos{entry->completed_unix_ns - entry->created_unix_ns} < kShortestDumpedHang;
      if (was_quick && !entry->message && synchronises(entry->function)) last = std::max(last, entry->seq);
    }
  }
  return last;
}

/// Takes out the waits for ranks that went on after their dumps, with a note. True if there were any.
bool note_outdated_dumps(const DumpWaits& waits, std::vector<Finding>& hangs, Assessment& assessment) {
  std::set<int> outdated;
  for (const auto& [group, members] : waits.progress) {
    const std::int64_t last = last_run_by_all(*group);
    for (const auto& [rank, progress] : members) {
      if (progress.enqueued >= 0 && progress.enqueued < last) outdated.insert(rank);
    }
  }
  const auto is_outdated = [&outdated](int rank) { return outdated.contains(rank); };
  const auto rests_on_one = [&](const Finding& each) {
    return is_outdated(std::get<Hang>(each.detail).waiter.rank) ||
           std::ranges::any_of(each.ranks, is_outdated);
  };
  if (std::erase_if(hangs, rests_on_one) == 0) return false;
  assessment.note({.code = NoteCode::dumps_apart, .ranks = {outdated.begin(), outdated.end()}});
  return true;
}

/// Gloo marks a call that timed out like one that finished, and healthy ranks may dump at different moments.
bool note_laggards(const DumpWaits& waits, Assessment& assessment) {
  for (const auto& [group, members] : waits.progress) {
    std::int64_t most = -1;
    for (const auto& [rank, progress] : members) most = std::max(most, progress.finished);
    std::vector<int> behind;
    for (const auto& [rank, progress] : members) {
      if (progress.finished < most && progress.enqueued >= 0) behind.push_back(rank);
    }
    if (behind.empty()) continue;
    assessment.note({.code = NoteCode::dumps_behind,
                     .subject = group->name,
                     .ranks = behind,
                     .count = static_cast<std::uint64_t>(most)});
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

}  // namespace

bool judge_dumps(const Evidence& evidence, Assessment& assessment) {
  const Trace& calls = evidence.dumped_calls;
  const std::vector<ProcessGroup> groups = process_groups(evidence.dumps);
  for (Finding& finding : find_mismatches(calls, Matches(calls))) {
    if (!counts_batches(*std::ranges::find(groups, finding.comm, &ProcessGroup::id)))
      assessment.add(std::move(finding));
  }
  const std::vector<int> missing = calls.missing_ranks();
  if (!missing.empty()) assessment.note({.code = NoteCode::missing_dumps, .ranks = missing});

  const DumpWaits waits = find_dump_waits(evidence.dumps, groups);
  std::vector<Finding> hangs = find_dump_hangs(waits, evidence);
  const bool are_apart = note_outdated_dumps(waits, hangs, assessment);
  const bool in_motion = note_short_waits(evidence, hangs, assessment) || are_apart;
  date_hangs(hangs, calls);
  add_hangs(hangs, assessment);
  if (!hangs.empty()) assessment.note({NoteCode::dumps_have_no_lengths});
  if (groups.empty()) assessment.note({NoteCode::empty_dumps});
  return !groups.empty() && !in_motion && (!hangs.empty() || !note_laggards(waits, assessment)) &&
         evidence.dumps.size() > 1 && missing.empty();
}

}  // namespace collsight
