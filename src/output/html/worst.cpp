#include "output/html/worst.hpp"

#include <algorithm>
#include <map>

#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight::page {
namespace {

/// As many as a person will look through.
constexpr std::size_t kMostSuspects = 12;

std::vector<NotableMatch> slow_suspects(const Matches& matches) {
  std::map<std::pair<Kind, std::uint64_t>, std::vector<const Match*>> groups;
  for (const Match& match : matches.all()) {
    if (match.timed) groups[{match.kind, match.any->count}].push_back(&match);
  }
  std::vector<NotableMatch> suspects;
  for (const auto& [kind, alike] : groups) {
    const Nanos usual = lower_median(transformed(alike, &Match::moving_time));
    for (const Match* match : alike) {
      const Nanos excess = mean_duration(match->ops) - usual;
      if (excess >= Nanos{0})
        suspects.push_back({match, match->steady() ? Trouble::slow : Trouble::set_up, usual, excess});
    }
  }
  return suspects;
}

/// The slowest collectives of all are often those of its victims, in other groups.
void promote_evidence(const Finding& late, std::vector<NotableMatch>& suspects) {
  NotableMatch* worst = nullptr;
  for (NotableMatch& each : suspects) {
    const bool blamed =
        each.trouble == Trouble::slow && each.match->comm->members[each.match->last].rank == late.rank();
    if (blamed && (worst == nullptr || each.excess > worst->excess)) worst = &each;
  }
  if (worst != nullptr) worst->trouble = Trouble::late;
}

bool ranks_disagree(const Match& match) {
  // An all-to-all of sends and receives may rightly have another size on each rank.
  return !match.any->of_messages && std::ranges::any_of(match.ops, [&one = *match.any](const Op* op) {
    return op != nullptr && (op->function != one.function || op->count != one.count || op->type != one.type);
  });
}

/// The first mismatch, or else the first collective after the last that every rank finished.
std::optional<NotableMatch> stopping_point(const Matches& matches, const Communicator& comm, bool timed) {
  const auto finished = [timed](const Op* op) { return op != nullptr && (!timed || known(op->end)); };
  std::optional<NotableMatch> found;
  for (const Match& match : matches.all()) {
    if (match.comm != &comm) continue;
    if (ranks_disagree(match)) return NotableMatch{&match, Trouble::mismatch};
    if (std::ranges::all_of(match.ops, finished)) {
      found.reset();
    } else if (!found) {
      found = NotableMatch{&match, Trouble::unfinished};
    }
  }
  return found;
}

bool found_stopped(const Diagnosis& diagnosis, const Communicator& comm) {
  const auto stops_it = [&comm](const Finding& finding) {
    const bool stops =
        finding.cause == Cause::hang || finding.cause == Cause::dead_rank || finding.cause == Cause::mismatch;
    return stops && finding.comm.value_or(comm.id) == comm.id;
  };
  return std::ranges::any_of(diagnosis.findings, stops_it);
}

}  // namespace

std::vector<NotableMatch> worst_collectives(const Trace& trace, const Matches& matches,
                                            const Diagnosis& diagnosis) {
  std::vector<NotableMatch> suspects = slow_suspects(matches);
  for (std::size_t at = 0; at < std::min(diagnosis.findings.size(), kMostSuspects / 2); ++at) {
    if (diagnosis.findings[at].cause == Cause::late_rank) promote_evidence(diagnosis.findings[at], suspects);
  }
  for (const Communicator& comm : trace.communicators) {
    if (!found_stopped(diagnosis, comm)) continue;
    if (const auto stop = stopping_point(matches, comm, trace.level != Level::ops)) suspects.push_back(*stop);
  }
  std::ranges::stable_sort(suspects, {},
                           [](const NotableMatch& each) { return std::pair(each.trouble, -each.excess); });
  suspects.resize(std::min(suspects.size(), kMostSuspects));
  return suspects;
}

}  // namespace collsight::page
