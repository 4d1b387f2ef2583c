// In a slow spell, the rank at fault spends the lost time outside its calls, and the others spend it inside
// theirs. Each rank is held only against its own usual self, so the job's layout does not matter.
#include "analysis/diagnose/history/history.hpp"

#include "analysis/diagnose/history/checksums.hpp"
#include "analysis/diagnose/history/pace.hpp"
#include "analysis/diagnose/slow/episode.hpp"
#include "analysis/iterations/job_model.hpp"
#include "analysis/matching/accusation.hpp"
#include "base/stats/summary.hpp"

namespace collsight {
namespace {

/// The pace of ranks that share a GPU, or CPUs as MPI's do, wanders by up to this with nobody at fault.
constexpr double kLeastSharedRatio = 1.5;
/// The accused worked this share of the lost time, and most others less than half of that.
constexpr double kCulpritShare = 0.6;
/// A wait in an untimed call looks like work.
constexpr double kLeastTimedShare = 0.9;
/// A rank whose own loss is further than this from the job's has stopped, or does other work.
constexpr double kMostLossApart = 0.25;
constexpr double kLeastCheckpointBytes = 16 << 20U;
/// As in a short run, a few long delays count if they make up a tenth of it.
constexpr double kLeastPausedShare = 0.1;

struct RankInSpell {
  bool is_in_step = false;
  std::optional<double> worked;  ///< The share of the lost time. Empty if its waits may not have been seen.
  double written = 0;
};

RankInSpell rank_in(const PaceSpell& spell, std::span<const RankStretch> stretches, const StretchSum& usual) {
  const StretchSum now = activity_in(stretches, spell.spans);
  if (usual.calls == 0 || usual.incomplete || now.incomplete) return {};
  const double work = now.calls / usual.calls;
  const Nanos lost = now.length - scaled(usual.length, work);
  RankInSpell rank{
      share(abs(lost - spell.lost), spell.lost) < kMostLossApart, {}, now.written - work * usual.written};
  const StretchSum& timing = spell.is_pause ? usual : now;
  if (!rank.is_in_step || usual.timed == 0 || timing.timed < kLeastTimedShare * timing.calls) return rank;
  const Nanos usual_busy = std::min(usual.length, scaled(usual.busy, usual.calls / usual.timed));
  rank.worked = share(lost - (now.busy - scaled(usual_busy, work)), spell.lost);
  return rank;
}

/// `ranks` stand beside the outline's.
Finding explain_spell(const Trace& outline, const PaceSpell& spell, std::span<const RankInSpell> ranks,
                      SlowerPace pace) {
  std::vector<double> shares;
  std::vector<int> working;
  double written = 0;
  for (std::size_t at = 0; at < ranks.size(); ++at) {
    if (ranks[at].worked) shares.push_back(*ranks[at].worked);
    if (ranks[at].worked.value_or(0) < kCulpritShare) continue;
    working.push_back(outline.ranks[at].rank);
    written += ranks[at].written;
  }
  const bool sees_most = 2 * shares.size() > ranks.size();
  const bool others_waited = sees_most && lower_median(shares) < kCulpritShare / 2;
  Finding finding{Cause::slowdown};
  if (others_waited && !working.empty()) {
    finding = finding_against(outline, Cause::late_rank, std::move(working));
    if (written >= kLeastCheckpointBytes && spell.is_pause) pace.written_bytes = static_cast<Bytes>(written);
    // Ranks on several hosts that slow down together have been given more work, as a pipeline stage can be.
    const std::vector<std::string>& hosts = finding.suspect_hosts;
    const bool is_one_host = std::ranges::count(hosts, hosts.front()) == std::ssize(hosts);
    if (is_one_host) finding.host = hosts.front();
    finding.suspect_hosts.resize(is_one_host && !pace.written_bytes ? 1 : 0);
  } else if (sees_most && !others_waited) {
    pace.inside_collectives = false;
  } else if (shares.size() == static_cast<std::size_t>(outline.world)) {
    // Otherwise they may have waited for a rank that was not seen.
    pace.inside_collectives = true;
  }
  finding.since = pace.from;
  finding.lost = spell.lost;
  finding.detail = pace;
  return finding;
}

/// One rank's checkpoints and evaluations are part of many a healthy job.
bool is_common_pause(const Finding& finding, const SlowerPace& pace, Nanos run_time) {
  if (!pace.is_pause || pace.inside_collectives == true) return false;
  const Nanos least = scaled(run_time, kLeastPausedShare);
  return finding.cause == Cause::slowdown ||
         finding.lost < (pace.written_bytes ? least : std::min(least, kLongLoss));
}

}  // namespace

HistoryVerdict judge_history(const RecordedJob& job, const TimeSpan& asked, Nanos iteration) {
  const Trace& outline = job.outline();
  const Nanos run_time = asked.within({Nanos{}, outline.end()}).length();
  const bool shares =
      processes_on_a_gpu(outline) > 1 || std::ranges::count(outline.ranks, "mpi", &Rank::library) > 0;
  const PaceLimits limits{asked, iteration, std::min(scaled(run_time, kLeastRunShare), kLongLoss)};
  const JobPace pace = find_job_pace(job.busiest().stretches, limits).value_or(JobPace{});

  ChecksumTally checksums;
  std::vector in_spells(pace.spells.size(), std::vector<RankInSpell>(outline.ranks.size()));
  job.for_each_history([&](const RankHistory& history) {
    checksums.add(history, asked);
    for (std::size_t at = 0; at < pace.spells.size(); ++at) {
      in_spells[at][outline.index_of(history.rank)] =
          rank_in(pace.spells[at], history.stretches, activity_in(history.stretches, {&pace.usual, 1}));
    }
  });

  HistoryVerdict verdict{.findings = checksums.findings(job)};
  std::vector<TimeSpan> unjudged = without({}, pace.judged);
  for (std::size_t at = 0; at < pace.spells.size(); ++at) {
    const PaceSpell& spell = pace.spells[at];
    if (2 * std::ranges::count(in_spells[at], true, &RankInSpell::is_in_step) < std::ssize(outline.ranks)) {
      unjudged.insert(unjudged.end(), spell.spans.begin(), spell.spans.end());
      continue;
    }
    const Nanos length = length_of(spell.spans);
    const SlowerPace slower{.run_time = run_time,
                            .from = spell.spans.front().from,
                            .until = spell.spans.back().until,
                            .usual_from = pace.usual.from,
                            .usual_until = pace.usual.until,
                            .ratio = share(length, length - spell.lost),
                            .is_pause = spell.is_pause};
    Finding finding = explain_spell(outline, spell, in_spells[at], slower);
    // A job's first minutes may be slow while its caches fill.
    const bool is_warm_up = finding.cause == Cause::slowdown &&
                            slower.from < pace.working.from + pace.usual.length() &&
                            length < std::min(scaled(run_time, kLeastPausedShare), 2 * kLongLoss);
    if (is_common_pause(finding, std::get<SlowerPace>(finding.detail), run_time)) {
      verdict.pauses.insert(verdict.pauses.end(), spell.spans.begin(), spell.spans.end());
    } else if (!is_warm_up && !(shares && finding.ranks.empty() && slower.ratio < kLeastSharedRatio)) {
      verdict.findings.push_back(std::move(finding));
    }
  }
  verdict.judged = without({}, united(std::move(unjudged)));
  return verdict;
}

}  // namespace collsight
