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
  if (2 * undumped.size() <= dumped.ranks.size() + 1 && evidence.unread == 0) return waits;
  for (RankWait& wait : waits) {
    if (std::erase_if(wait.awaited, [&undumped](int other) { return undumped.contains(other); }) > 0)
      wait.awaited.push_back(kUnknownRank);
  }
  return waits;
}

AwaitedRank what_became_of(const DumpWaits& dumped, int rank, const RankWait& waiter) {
  const auto own = dumped.ranks.find(rank);
  if (own == dumped.ranks.end()) return {Fate::no_dump};
  AwaitedRank awaited{.fate = Fate::outside_collectives, .never_enqueued = waiter.never_enqueued};
  if (own->second.overtaken) {
    awaited.fate = Fate::overtaken;
    awaited.last_call = place_of(own->second.overtaken);
  }
  if (waiter.never_enqueued) {
    const std::int64_t last =
        dumped.progress.at(dumped.ranks.at(waiter.rank).waits_in.group).at(rank).enqueued;
    if (last >= 0) awaited.last_seq = last;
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
  const std::vector<Finding> hangs = find_dump_hangs(waits, evidence);
  add_hangs(hangs, assessment);
  if (!hangs.empty()) assessment.note({NoteCode::dumps_have_no_lengths});
  if (groups.empty()) assessment.note({NoteCode::empty_dumps});
  return !groups.empty() && (!hangs.empty() || !note_laggards(waits, assessment)) &&
         evidence.dumps.size() > 1 && missing.empty();
}

}  // namespace collsight
