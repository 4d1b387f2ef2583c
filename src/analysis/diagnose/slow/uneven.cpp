// Uneven stages and uneven work. Where one began in mid-run, the iterations before show its cost. Where it
// was there from the start, a replay does.
#include <algorithm>
#include <numeric>
#include <set>

#include "analysis/diagnose/slow/slow.hpp"
#include "analysis/iterations/what_if.hpp"
#include "base/stats/chance.hpp"
#include "base/stats/spread.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

/// No job is quite even. From this share of its time on, it is worth making it so.
constexpr double kLeastUnevenShare = 0.1;
/// A cause explains a spell if it grew by one part in this many of what the iterations did.
constexpr int kLeastPartOfRise = 4;
constexpr std::int64_t kFewestIterations = 3;

Nanos sum_of_times(std::span<const Imbalance> all, Nanos Imbalance::*measure = &Imbalance::time) {
  return std::transform_reduce(all.begin(), all.end(), Nanos{}, std::plus{}, std::mem_fn(measure));
}

/// The stages that have at least half as much of `more` as the one with most.
std::vector<int> heaviest(std::span<const Nanos> more) {
  std::vector<int> stages;
  for (std::size_t at = 0; at < more.size(); ++at) {
    if (2 * more[at] >= std::ranges::max(more)) stages.push_back(static_cast<int>(at));
  }
  return stages;
}

class UnevennessFinder {
 public:
  UnevennessFinder(const JobModel& model, Nanos least_lag, std::span<const Finding> late)
      : model_(model),
        loop_(*model.loop),
        least_lag_(least_lag),
        shares_gpu_(processes_on_a_gpu(model.trace) > 1) {
    mend_.as_peers.resize(model.graph.ranks());
    for (const Finding& finding : late) mend_.as_peers[model.trace.index_of(finding.ranks.front())] = true;
  }

  /// True if it found the spell's cause.
  bool explain(const SlowSpell& spell) {
    if (model_.layout.stages > 1 && explain_by_stages(spell)) return true;
    if (explain_by_ranks(spell)) return true;
    const std::vector<Imbalance> during = imbalances_of(model_, spell.during);
    const std::vector<Imbalance> before = imbalances_of(model_, spell.before);
    const auto growth = [&](Nanos Imbalance::*measure) {
      // Where all work grows, its imbalance grows with it. That of time slices does not.
      const double expected = shares_gpu_ ? 1 : share(spell.slowed, spell.usual);
      return sum_of_times(during, measure) / spell.during.size() -
             scaled(sum_of_times(before, measure) / spell.before.size(), expected);
    };
    const Nanos more =
        std::max(growth(&Imbalance::time), has_late_rank() ? Nanos{} : growth(&Imbalance::among_peers));
    if (shares_cpus() || kLeastPartOfRise * more < spell.rise()) return false;
    add_uneven_work(during, spell.during, spell.lost(), true);
    return true;
  }

  /// What was uneven from the start is taken to have stayed so.
  void replay_settled(IterationRange range) {
    const IterationRange unpaused{range.first, range.end, model_.paces.pauses};
    const std::vector<RankLoad> loads = loads_of(model_, unpaused.size() > 0 ? unpaused : range);
    std::vector<Nanos> mended = has_late_rank() ? replay(model_, mend_).times : loop_.times;
    const auto cost_of = [&](Nanos saved) {
      return std::max(Nanos{}, saved) / range.size() * std::ssize(loop_.steady_times());
    };
    const auto matters = [&](Nanos saved) {
      return share(saved, loop_.bounds[range.end] - loop_.bounds[range.first]) >=
             kLeastUnevenShare / (model_.understates() ? 2 : 1);
    };

    const std::vector<Imbalance> imbalances = imbalances_of(model_, range);
    // Time slices alone make work differ by as much as the least lag.
    WhatIf even = mend_;
    even.levelling = !has_late_rank() && !are_pauses(imbalances) ? Levelling::shared : Levelling::unpaused;
    even.least_spread = (shares_gpu_ ? 3 : 1) * least_lag_;
    const bool has_peers = std::ranges::any_of(model_.work.all(), &PeerWork::compared);
    const Nanos by_work =
        has_peers ? saved_in(range, mended, replay(model_, even).times) : pauses_in(range, imbalances);
    found.savings.push_back({Saving::Change::even_work, cost_of(by_work)});
    const bool is_uneven = matters(by_work) && !shares_cpus() && takes_turns(imbalances) &&
                           2 * lasting_imbalance(loads) * range.size() < by_work;
    if (is_uneven) add_uneven_work(imbalances, range, cost_of(by_work), false);
    if (!is_uneven) add_steadily_slow_ranks(range, loads, mended);
    if (model_.layout.stages < 2) return;

    const std::vector<Nanos> works = stage_works(model_.layout, loads, true);
    const Nanos usual = lower_median(works);
    const std::vector<Nanos> more = transformed(works, [usual](Nanos work) { return work - usual; });
    const int heavy = heaviest(more).front();
    const Nanos extra = more[static_cast<std::size_t>(heavy)];
    const Nanos longest = loads[model_.layout.ranks_of(heavy).front()].longest;
    const Nanos longer = longest - lower_median(transformed(loads, &RankLoad::longest));
    WhatIf change = mend_;
    if (is_once(longer, extra)) {
      change.cut = {heavy, longest - extra / 2, extra};
    } else {
      change.stage_scales = evening(works);
    }
    const Nanos by_stages = saved_in(range, mended, replay(model_, change).times);
    const Nanos noise = shares_gpu_ ? scaled(least_lag_, loads.front().launches / 2) : least_lag_;
    if (matters(by_stages) && extra >= noise && (!is_uneven || by_stages >= by_work)) {
      add_stages(more, works, longer, range, cost_of(by_stages), false);
    } else {
      found.savings.push_back({Saving::Change::even_stages, cost_of(by_stages)});
    }
  }

  Unevenness found;

 private:
  /// MPI's ranks take turns on their CPUs.
  [[nodiscard]] bool shares_cpus() const { return model_.trace.ranks.front().library == "mpi"; }

  [[nodiscard]] bool has_late_rank() const { return std::ranges::count(mend_.as_peers, true) > 0; }

  /// How much more than its stage's mean the busiest rank has over the whole range, apart from late ones.
  [[nodiscard]] Nanos lasting_imbalance(std::span<const RankLoad> loads) const {
    std::map<int, std::vector<double>> by_stage;
    for (std::size_t rank = 0; rank < loads.size(); ++rank) {
      if (!mend_.as_peers[rank])
        by_stage[model_.layout.stage[rank]].push_back(to_us(loads[rank].with_hidden));
    }
    double most = 0;
    for (const auto& [stage, works] : by_stage) most = std::max(most, std::ranges::max(works) - mean(works));
    return from_us(most);
  }

  /// A GPU that is a little slower in each of many short layers is never late by much at any one call.
  void add_steadily_slow_ranks(IterationRange range, std::span<const RankLoad> loads,
                               std::vector<Nanos>& mended) {
    // Healthy GPUs differ by a few percent.
    constexpr double kLeastShare = 0.05;
    const std::set<std::string> gpus = values_among(model_.trace.ranks, &Rank::gpu);
    if (shares_cpus() || (!gpus.empty() && gpus.size() < loads.size())) return;
    const Nanos length = loop_.bounds[range.end] - loop_.bounds[range.first];
    WhatIf change = mend_;
    std::vector<std::size_t> slow;
    for (std::size_t rank = 0; rank < loads.size(); ++rank) {
      const double chance = chance_of_at_least(loads[rank].iterations_over, range.end - range.first, 0.5);
      if (mend_.as_peers[rank] || share(loads[rank].sure_excess * range.size(), length) < kLeastShare ||
          chance * static_cast<double>(loads.size()) >= kFalseAlarmChance)
        continue;
      slow.push_back(rank);
      change.as_peers[rank] = true;
    }
    // Beside a late rank, small excesses are what waiting for it leaves.
    if (slow.empty() || has_late_rank()) return;
    std::vector<Nanos> times = replay(model_, change).times;
    const Nanos saved = saved_in(range, mended, times);
    if (share(saved, length) < kLeastShare) return;
    for (const std::size_t rank : slow)
      add(late_in_iterations(model_, rank, range, loads[rank].sure_excess, saved / std::ssize(slow),
                             LateSign::peers));
    mend_ = std::move(change);
    mended = std::move(times);
  }

  /// Where most ranks became slow, or some by little at each call, their own past shows it.
  bool explain_by_ranks(const SlowSpell& spell) {
    std::vector<Nanos> more;
    for (std::size_t rank = 0; rank < spell.loads.size(); ++rank)
      more.push_back(mend_.as_peers[rank]
                         ? Nanos{}
                         : spell.loads[rank].with_hidden - spell.usual_loads[rank].with_hidden);
    const std::vector<int> slow = heaviest(more);
    const Nanos most = std::ranges::max(more);
    const auto unchanged =
        std::ranges::count_if(more, [most](Nanos each) { return kLeastPartOfRise * each <= most; });
    if (has_late_rank() || shares_cpus() || 3 * most < 2 * spell.rise() || unchanged == 0 ||
        unchanged + std::ssize(slow) < std::ssize(more))
      return false;
    // A few pauses that fell to some of the ranks look the same in the mean.
    if (kLeastPartOfRise * sum_of_times(imbalances_of(model_, spell.during)) > 3 * most * spell.during.size())
      return false;
    for (const int each : slow) {
      const auto rank = static_cast<std::size_t>(each);
      add(late_in_iterations(model_, rank, spell.during, more[rank], spell.lost() / std::ssize(slow),
                             LateSign::own_past));
    }
    return true;
  }

  static std::vector<Imbalance> the_large(std::span<const Imbalance> all) {
    const Nanos mean = sum_of_times(all) / std::ssize(all);
    std::vector<Imbalance> large;
    std::ranges::copy_if(all, std::back_inserter(large),
                         [mean](const Imbalance& each) { return 2 * each.time >= mean; });
    return large;
  }

  /// Between pauses, the ranks are all but even.
  static bool are_pauses(std::span<const Imbalance> all) {
    constexpr int kLeastContrast = 8;
    std::vector<Nanos> times = transformed(all, &Imbalance::time);
    std::ranges::sort(times);
    const std::size_t small = all.size() - the_large(all).size();
    return 4 * small > all.size() && kLeastContrast * times[small / 2] <= times[(small + all.size() - 1) / 2];
  }

  /// Whether a stage's `extra` work is all in its longest stretch, which is `longer` than usual.
  static bool is_once(Nanos longer, Nanos extra) { return 3 * longer >= 2 * extra; }

  /// One pause, or one rank's, is no matter of turns.
  static bool takes_turns(std::span<const Imbalance> all) {
    std::map<std::size_t, Nanos> by_rank;
    for (const Imbalance& each : all) by_rank[each.rank] += each.time;
    const auto has_most = [&](const auto& each) { return 5 * each.second > 4 * sum_of_times(all); };
    return std::ssize(the_large(all)) >= kFewestIterations && std::ranges::none_of(by_rank, has_most);
  }

  /// Without peers there is nothing to replay. What an iteration took over the median counts, as far as one
  /// rank's extra work explains it.
  [[nodiscard]] Nanos pauses_in(IterationRange range, std::span<const Imbalance> imbalances) const {
    const std::span<const Nanos> times = std::span(loop_.times).subspan(range.first, imbalances.size());
    const Nanos usual = lower_median(std::vector(times.begin(), times.end()));
    Nanos total{};
    for (std::size_t at = 0; at < times.size(); ++at) {
      if (const Nanos pause = std::min(times[at] - usual, imbalances[at].time); pause >= least_lag_)
        total += pause;
    }
    return total;
  }

  bool explain_by_stages(const SlowSpell& spell) {
    const std::vector<Nanos> works = stage_works(model_.layout, spell.loads, true);
    std::vector<Nanos> more = stage_works(model_.layout, spell.usual_loads, true);
    std::ranges::transform(works, more, more.begin(), std::minus{});
    const std::vector<int> stages = heaviest(more);
    if (kLeastPartOfRise * std::ranges::max(more) < spell.rise() ||
        2 * std::ssize(stages) > model_.layout.stages)
      return false;
    const std::size_t rank = model_.layout.ranks_of(stages.front()).front();
    add_stages(more, works, spell.loads[rank].longest - spell.usual_loads[rank].longest, spell.during,
               spell.lost(), true);
    return true;
  }

  /// `longer` is how much more the longest stretch of work in the first heavy stage has.
  void add_stages(std::span<const Nanos> more, const std::vector<Nanos>& works, Nanos longer,
                  IterationRange range, Nanos lost, bool has_onset) {
    const std::vector<int> stages = heaviest(more);
    const Nanos extra = more[static_cast<std::size_t>(stages.front())];
    const bool once = is_once(longer, extra);
    std::vector<int> ranks;
    for (const int stage : stages) {
      for (const std::size_t rank : model_.layout.ranks_of(stage))
        ranks.push_back(model_.trace.ranks[rank].rank);
    }
    // A stage's layers do not change in mid-run. Only the last has work that follows the data, in its loss.
    const bool is_the_rank = once || (has_onset && stages.front() + 1 < model_.layout.stages);
    if (ranks.size() == 1 && is_the_rank) {
      return add(late_in_iterations(model_, model_.trace.index_of(ranks.front()), range, extra, lost,
                                    has_onset ? LateSign::own_past : LateSign::other_stages));
    }
    std::ranges::sort(ranks);
    add({.cause = Cause::uneven_stages,
         .ranks = std::move(ranks),
         .since = loop_.bounds[range.first],
         .lost = lost,
         .detail = UnevenStages{model_.matches.steady_time(),
                                transformed(stages, [](int stage) { return stage + 1; }), works, once,
                                has_onset ? std::optional(range.first) : std::nullopt}});
  }

  void add_uneven_work(std::span<const Imbalance> all, IterationRange range, Nanos lost, bool has_onset) {
    const std::vector<Imbalance> large = the_large(all);
    const std::vector<std::size_t> ranks = transformed(large, &Imbalance::rank);
    add({.cause = Cause::uneven_work,
         .since = loop_.bounds[range.first],
         .lost = lost,
         .detail = UnevenWork{model_.matches.steady_time(), are_pauses(all), large.size(), all.size(),
                              lower_median(transformed(large, &Imbalance::time)),
                              std::set(ranks.begin(), ranks.end()).size(), !has_onset && model_.understates(),
                              has_onset ? std::optional(range.first) : std::nullopt}});
  }

  /// One cause is one finding, however often it came.
  void add(Finding finding) {
    const auto same = std::ranges::find_if(found.findings, [&finding](const Finding& each) {
      return each.cause == finding.cause && each.ranks == finding.ranks;
    });
    if (same == found.findings.end()) return found.findings.push_back(std::move(finding));
    const Nanos lost = same->lost.value_or(Nanos{}) + finding.lost.value_or(Nanos{});
    if (finding.lost > same->lost) *same = std::move(finding);
    same->lost = lost;
  }

  const JobModel& model_;
  const Loop& loop_;
  Nanos least_lag_;
  bool shares_gpu_;
  WhatIf mend_;  ///< The late ranks.
};

}  // namespace

Unevenness find_unevenness(const JobModel& model, Nanos least_lag, std::span<const Finding> late,
                           IterationRange settled, std::vector<SlowSpell>& spells) {
  if (!model.loop || !model.is_whole || model.graph.ranks() < 2) return {};
  UnevennessFinder finder(model, least_lag, late);
  std::erase_if(spells, [&finder](const SlowSpell& spell) { return finder.explain(spell); });
  if (settled.size() > 0) finder.replay_settled(settled);
  return std::move(finder.found);
}

}  // namespace collsight
