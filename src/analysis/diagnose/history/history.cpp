#include "analysis/diagnose/history/history.hpp"

#include "analysis/diagnose/history/checksums.hpp"
#include "analysis/diagnose/history/culprits.hpp"
#include "analysis/diagnose/slow/episode.hpp"
#include "analysis/iterations/job_model.hpp"

namespace collsight {
namespace {

/// With nobody at fault, a spell must be as slow as a slowdown of iterations. The pace of ranks that take
/// turns on a GPU wanders further. So does that of MPI's ranks, which share CPUs, and any job's while its
/// caches fill.
constexpr double kLeastSlowdownRatio = 1.1;
constexpr double kLeastSharedGpuRatio = 1.2;
constexpr double kLeastWanderingRatio = 1.5;
constexpr Nanos kLongestWarmUp = std::chrono::minutes{10};

/// Where any rank's summary lacks events.
class SummaryHoles {
 public:
  void add(std::span<const RankStretch> stretches) {
    std::vector<TimeSpan> own;
    for (std::size_t at = 0; at < stretches.size(); ++at) {
      if (stretches[at].incomplete)
        own.push_back({at > 0 ? stretches[at - 1].last : Nanos::min(), stretches[at].last});
    }
    if (own.empty()) return;
    const std::scoped_lock lock(mutex_);
    own.insert(own.end(), all_.begin(), all_.end());
    all_ = united(std::move(own));
  }
  [[nodiscard]] const TimeSpans& all() const { return all_; }

 private:
  std::mutex mutex_;
  TimeSpans all_;
};

SlowerPace& pace_of(Finding& finding) { return std::get<SlowerPace>(finding.detail); }

/// The parts of a spell that have one cause are one again. A part in which one culprit gave way to the next
/// shows neither, and is left out. So is one at the edge, whose quick calls were not all timed.
std::vector<Finding> join_parts(std::vector<Finding> parts) {
  std::vector<Finding> joined;
  for (std::size_t at = 0; at < parts.size(); ++at) {
    const auto names_a_rank = [&](std::size_t other) {
      return other < parts.size() && !parts[other].ranks.empty();
    };
    const SlowerPace& part = pace_of(parts[at]);
    const int culprits_beside = (names_a_rank(at - 1) ? 1 : 0) + (names_a_rank(at + 1) ? 1 : 0);
    const bool is_edge = (at == 0 || at + 1 == parts.size()) && !part.inside_collectives;
    if (parts[at].ranks.empty() && culprits_beside >= (is_edge ? 1 : 2)) continue;
    if (joined.empty() || joined.back().ranks != parts[at].ranks ||
        pace_of(joined.back()).inside_collectives != part.inside_collectives) {
      joined.push_back(parts[at]);
      continue;
    }
    SlowerPace& whole = pace_of(joined.back());
    const double usual_us =
        to_us(whole.until - whole.from) / whole.ratio + to_us(part.until - part.from) / part.ratio;
    whole.ratio = to_us(whole.until - whole.from + part.until - part.from) / usual_us;
    whole.until = part.until;
    joined.back().lost = whole.lost += part.lost;
  }
  return joined;
}

bool is_mere_wandering(const Trace& outline, const JobPace& job, const Finding& finding,
                       const SlowerPace& pace) {
  const bool is_warm_up =
      pace.from < job.working.from + job.usual.length() && pace.until - pace.from < kLongestWarmUp;
  const bool on_mpi = std::ranges::count(outline.ranks, "mpi", &Rank::library) > 0;
  const double least = is_warm_up || on_mpi              ? kLeastWanderingRatio
                       : processes_on_a_gpu(outline) > 1 ? kLeastSharedGpuRatio
                                                         : kLeastSlowdownRatio;
  return finding.ranks.empty() && !pace.is_pause && pace.ratio < least;
}

}  // namespace

Nanos least_loss_in(Nanos run_time) { return std::min(scaled(run_time, kLeastRunShare), kLongLoss); }

HistoryVerdict judge_history(const RecordedJob& job, const TimeSpan& asked, Nanos iteration) {
  const Trace& outline = job.outline();
  const Nanos run_time = asked.within({Nanos{}, outline.end()}).length();
  const JobPace pace =
      find_job_pace(job.busiest().stretches, {asked, iteration, least_loss_in(run_time)}).value_or(JobPace{});

  ChecksumTally checksums;
  SummaryHoles holes;
  std::vector in_spells(pace.spells.size(), std::vector<RankInSpell>(outline.ranks.size()));
  job.for_each_history([&](const RankHistory& history) {
    checksums.add(history, asked);
    holes.add(history.stretches);
    const StretchSum usual =
        pace.spells.empty() ? StretchSum() : activity_in(history.stretches, {&pace.usual, 1});
    for (std::size_t at = 0; at < pace.spells.size(); ++at)
      in_spells[at][outline.index_of(history.rank)] = rank_in(pace.spells[at], history.stretches, usual);
  });

  std::vector<TimeSpan> unjudged = without({}, pace.judged);
  unjudged.insert(unjudged.end(), holes.all().begin(), holes.all().end());
  std::vector<std::vector<Finding>> spells;
  for (std::size_t at = 0; at < pace.spells.size(); ++at) {
    const PaceSpell& part = pace.spells[at];
    if (!part.goes_on) spells.emplace_back();
    if (std::optional<Finding> finding = explain_spell(outline, part, in_spells[at])) {
      spells.back().push_back(std::move(*finding));
    } else {
      unjudged.insert(unjudged.end(), part.spans.begin(), part.spans.end());
    }
  }

  HistoryVerdict verdict{without({}, united(std::move(unjudged))), checksums.findings(job)};
  for (std::vector<Finding>& parts : spells) {
    for (Finding& finding : join_parts(std::move(parts))) {
      SlowerPace& slower = pace_of(finding);
      slower.usual_from = pace.usual.from;
      slower.usual_until = pace.usual.until;
      const bool all_paused = slower.is_pause && finding.ranks.empty() && slower.inside_collectives != true;
      if ((all_paused || is_saving(finding)) && slower.lost >= least_loss_in(run_time))
        verdict.pauses.push_back({slower.from, slower.from + slower.lost});
      if (!all_paused && !is_mere_wandering(outline, pace, finding, slower))
        verdict.findings.push_back(std::move(finding));
    }
  }
  return verdict;
}

}  // namespace collsight
