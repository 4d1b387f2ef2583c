// Finds what was uneven from the start of a run, and what it cost, by replaying the run without it.
#include <algorithm>
#include <set>

#include "analysis/diagnose/slow/uneven_findings.hpp"
#include "base/stats/spread.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"
#include "trace/debug_log.hpp"

namespace collsight {
namespace {

/// One pause, or one rank's, is no matter of turns. But among ranks without peers, so many that are
/// not provably one rank's count.
bool takes_turns(std::span<const Imbalance> all, bool has_peers) {
  constexpr std::size_t kFewestTurns = 3;
  std::map<std::size_t, Nanos> by_rank;
  for (const Imbalance& each : all) by_rank[each.rank] += each.time;
  const auto has_most = [sum = sum_of_times(all)](const auto& each) { return 5 * each.second > 4 * sum; };
  constexpr std::size_t kFewestIterations = 5;
  if (all.size() < kFewestIterations) return false;
  const std::size_t large = the_large(all).size();
  return large >= kFewestTurns && (std::ranges::none_of(by_rank, has_most) ||
                                   (!has_peers && large >= kFewestLongDelays && are_pauses(all)));
}

class SettledReplays {
 public:
  SettledReplays(IterationRange range, UnevenFindings& uneven)
      : uneven_(uneven), model_(uneven.model), loop_(*model_.loop), range_(range), unpaused_(range) {
    if (const IterationRange unpaused{range.first, range.end, model_.paces.pauses}; unpaused.size() > 0)
      unpaused_ = unpaused;
    loads_ = loads_of(model_, unpaused_);
    mended_ = uneven.has_late_rank() ? replay(model_, uneven.mend).times : loop_.times;
  }

  /// Gives what even work saves, if that is a finding.
  Nanos even_out_work() {
    const std::vector<Imbalance> imbalances = imbalances_of(model_, range_);
    WhatIf even = uneven_.mend;
    even.levelling =
        !uneven_.has_late_rank() && !are_pauses(imbalances) ? Levelling::shared : Levelling::unpaused;
    // Time slices alone make work differ by as much as the least lag, but hardly more in whole iterations.
    const bool beyond_slices =
        lower_median(transformed(imbalances, &Imbalance::time)) >= 2 * uneven_.least_lag;
    even.least_spread = (!uneven_.shares_gpu ? 1 : beyond_slices ? 0 : 3) * uneven_.least_lag;
    const bool has_peers = std::ranges::any_of(model_.work.all(), &PeerWork::compared);
    const Nanos saved = has_peers ? saved_by(even) : pauses_in(imbalances);
    if (share(saved, length()) >= kLeastUnevenShare / 2 &&
        uneven_.add_pausing_rank(imbalances, {range_, in_the_run(saved)})) {
      return saved;
    }
    uneven_.found.savings.push_back({Saving::Change::even_work, in_the_run(saved)});
    if (!matters(saved) || uneven_.shares_cpus || !takes_turns(imbalances, has_peers) ||
        2 * lasting_imbalance() * range_.size() >= saved)
      return {};
    uneven_.add_uneven_work(imbalances, {range_, in_the_run(saved)});
    return saved;
  }

  /// A GPU that is a little slower in each of many short layers is never late by much at any one call.
  void mend_steadily_slow_ranks() {
    // Healthy GPUs differ by a few percent.
    constexpr double kLeastShare = 0.05;
    const std::size_t gpus = values_among(model_.trace.ranks, &Rank::gpu).size();
    if (uneven_.has_late_rank() || uneven_.shares_cpus || (gpus > 0 && gpus < loads_.size()) ||
        range_.size() < 2)
      return;
    const double errors = student_reach(1 - kFalseAlarmChance / static_cast<double>(loads_.size()),
                                        static_cast<double>(range_.size() - 1));
    WhatIf change = uneven_.mend;
    for (std::size_t rank = 0; rank < loads_.size(); ++rank) {
      const RankLoad& load = loads_[rank];
      change.as_peers[rank] = share(load.sure_excess * range_.size(), length()) >= kLeastShare &&
                              load.sure_excess >= scaled(load.excess_error, errors);
    }
    const auto slow = std::ranges::count(change.as_peers, true);
    if (slow == 0) return;
    std::vector<Nanos> times = replay(model_, change).times;
    const Nanos saved = saved_in(range_, mended_, times);
    if (share(saved, length()) < kLeastShare) return;
    for (std::size_t rank = 0; rank < loads_.size(); ++rank) {
      if (change.as_peers[rank])
        uneven_.add(late_in_iterations(model_, rank, range_, loads_[rank].excess, in_the_run(saved) / slow,
                                       LateSign::peers));
    }
    uneven_.found.savings.clear();
    uneven_.mend = std::move(change);
    mended_ = std::move(times);
  }

  /// The lesser of two kinds of unevenness is no finding of its own.
  void even_out_stages(Nanos by_even_work) {
    const std::vector<Nanos> works = stage_works(model_.layout, loads_, true);
    const std::vector<Nanos> more =
        transformed(works, [usual = lower_median(works)](Nanos work) { return work - usual; });
    const int heavy = heaviest(more).front();
    const Nanos extra = more[static_cast<std::size_t>(heavy)];
    WhatIf change = uneven_.mend;
    change.stage_scales = evening(works);
    const Nanos by_scaling = usually_saved_by(change);
    const Nanos longest = loads_[model_.layout.ranks_of(heavy).front()].longest;
    change.stage_scales.clear();
    change.cut = {heavy, longest - extra / 2, extra};
    const bool may_be_once = is_once(longest - lower_median(transformed(loads_, &RankLoad::longest)), extra);
    const Nanos saved = std::max(by_scaling, may_be_once ? usually_saved_by(change) : by_scaling);
    const Nanos noise = scaled(uneven_.least_lag, !uneven_.shares_gpu  ? 1
                                                  : saved > by_scaling ? 2
                                                                       : loads_.front().launches / 2);
    // Where few micro-batches make a long bubble, even a stage with twice the work costs little that others
    // could take.
    const bool is_plain =
        !uneven_.has_late_rank() && extra >= lower_median(works) && share(saved, length()) >= kLeastRunShare;
    if ((matters(saved) || is_plain) && extra >= noise && saved >= by_even_work && !pauses_explain(extra)) {
      uneven_.add_stages(more, works, saved > by_scaling, {range_, in_the_run(saved)});
    } else {
      uneven_.found.savings.push_back({Saving::Change::even_stages, in_the_run(saved)});
    }
  }

 private:
  [[nodiscard]] Nanos length() const { return loop_.bounds[range_.end] - loop_.bounds[range_.first]; }
  [[nodiscard]] Nanos saved_by(const WhatIf& change) const {
    return saved_in(range_, mended_, replay(model_, change).times);
  }
  /// By the median iteration, since a light stage's checkpoint or set-up would grow with its work.
  [[nodiscard]] Nanos usually_saved_by(const WhatIf& change) const {
    const std::vector<Nanos> times = replay(model_, change).times;
    std::vector<Nanos> saved;
    for (std::size_t at = range_.first; at < range_.end; ++at) saved.push_back(mended_[at] - times[at]);
    return lower_median(std::move(saved)) * range_.size();
  }
  /// Whether pauses add up to that much `extra` work in each iteration.
  [[nodiscard]] bool pauses_explain(Nanos extra) const {
    const std::vector<Imbalance> imbalances = imbalances_of(model_, unpaused_);
    return are_pauses(imbalances) && sum_of_times(imbalances) >= extra * unpaused_.size();
  }
  [[nodiscard]] Nanos in_the_run(Nanos saved) const {
    return std::max(Nanos{}, saved) / range_.size() * std::ssize(loop_.steady_times());
  }
  [[nodiscard]] bool matters(Nanos saved) const {
    return share(saved, length()) >= kLeastUnevenShare / (model_.understates() ? 2 : 1);
  }

  /// How much more than its stage's mean the busiest rank has over the whole range, apart from late ones.
  [[nodiscard]] Nanos lasting_imbalance() const {
    Nanos most{};
    for (std::size_t rank = 0; rank < loads_.size(); ++rank) {
      // What its scatter explains does not last.
      if (!uneven_.mend.as_peers[rank])
        most = std::max(most, loads_[rank].sure_excess - 2 * loads_[rank].excess_error);
    }
    return most;
  }

  /// Without peers there is nothing to replay. What an iteration took over the usual counts, as far as one
  /// rank's extra work explains it.
  [[nodiscard]] Nanos pauses_in(std::span<const Imbalance> imbalances) const {
    const std::span<const Nanos> times = std::span(loop_.times).subspan(range_.first, imbalances.size());
    const Nanos usual = unpaused_time(model_, {times.begin(), times.end()});
    Nanos total{};
    for (std::size_t at = 0; at < times.size(); ++at) {
      if (const Nanos pause = std::min(times[at] - usual, imbalances[at].time); pause >= uneven_.least_lag)
        total += pause;
    }
    return total;
  }

  UnevenFindings& uneven_;
  const JobModel& model_;
  const Loop& loop_;
  IterationRange range_;
  IterationRange unpaused_;
  std::vector<RankLoad> loads_;
  std::vector<Nanos> mended_;  ///< The iterations' times without the late ranks.
};

}  // namespace

void replay_settled(IterationRange range, UnevenFindings& uneven) {
  SettledReplays replays(range, uneven);
  const Nanos by_even_work = replays.even_out_work();
  if (by_even_work == Nanos{}) replays.mend_steadily_slow_ranks();
  if (uneven.model.layout.stages > 1) replays.even_out_stages(by_even_work);
}

}  // namespace collsight
