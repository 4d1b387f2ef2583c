// Uneven stages and uneven work. Where one began in mid-run, the iterations before show its cost. Where it
// was there from the start, a replay does.
#include <algorithm>
#include <numeric>
#include <set>

#include "analysis/diagnose/slow/slow.hpp"
#include "analysis/iterations/what_if.hpp"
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
  UnevennessFinder(const JobModel& model, Nanos least_lag)
      : model_(model),
        loop_(*model.loop),
        least_lag_(least_lag),
        shares_gpu_(processes_on_a_gpu(model.trace) > 1) {}

  /// True if it found the spell's cause.
  bool explain(const SlowSpell& spell) {
    if (model_.layout.stages > 1 && explain_by_stages(spell)) return true;
    const std::vector<Imbalance> during = imbalances_of(model_, spell.during);
    const std::vector<Imbalance> before = imbalances_of(model_, spell.before);
    const auto growth = [&](Nanos Imbalance::*measure) {
      // Where all work grows, its imbalance grows with it. That of time slices does not.
      const double expected = shares_gpu_ ? 1 : share(spell.slowed, spell.usual);
      return sum_of_times(during, measure) / spell.during.size() -
             scaled(sum_of_times(before, measure) / spell.before.size(), expected);
    };
    const Nanos more = std::max(growth(&Imbalance::time), growth(&Imbalance::among_peers));
    if (shares_cpus() || kLeastPartOfRise * more < spell.rise()) return false;
    add_uneven_work(during, spell.during, spell.lost(), true);
    return true;
  }

  /// What was uneven from the start is taken to have stayed so.
  void replay_settled(IterationRange range, std::span<const Finding> late) {
    WhatIf change{.as_peers = std::vector<bool>(model_.graph.ranks())};
    for (const Finding& finding : late) change.as_peers[model_.trace.index_of(finding.ranks.front())] = true;
    const std::vector<Nanos> mended = late.empty() ? loop_.times : replay(model_, change).times;
    const auto cost_of = [&](Nanos saved) {
      return std::max(Nanos{}, saved) / range.size() * std::ssize(loop_.steady_times());
    };
    const auto matters = [&](Nanos saved) {
      return share(saved, loop_.bounds[range.end] - loop_.bounds[range.first]) >= kLeastUnevenShare;
    };

    const std::vector<Imbalance> imbalances = imbalances_of(model_, range);
    // Time slices alone make work differ by as much as the least lag.
    WhatIf even = change;
    even.levelling = late.empty() && !are_pauses(imbalances) ? Levelling::shared : Levelling::unpaused;
    even.least_spread = (shares_gpu_ ? 3 : 1) * least_lag_;
    const bool has_peers = std::ranges::any_of(model_.work.all(), &PeerWork::compared);
    const Nanos by_work =
        has_peers ? saved_in(range, mended, replay(model_, even).times) : pauses_in(range, imbalances);
    found.savings.push_back({Saving::Change::even_work, cost_of(by_work)});
    const bool is_uneven = matters(by_work) && !shares_cpus() && takes_turns(imbalances);
    if (is_uneven) add_uneven_work(imbalances, range, cost_of(by_work), false);
    if (model_.layout.stages < 2) return;

    const std::vector<RankLoad> loads = loads_of(model_, range);
    const std::vector<Nanos> works = stage_works(model_.layout, loads, true);
    change.stage_scales = evening(works);
    const Nanos by_stages = saved_in(range, mended, replay(model_, change).times);
    found.savings.push_back({Saving::Change::even_stages, cost_of(by_stages)});
    const Nanos usual = lower_median(works);
    const std::vector<Nanos> more = transformed(works, [usual](Nanos work) { return work - usual; });
    const Nanos noise = shares_gpu_ ? scaled(least_lag_, loads.front().launches / 2) : least_lag_;
    if (!matters(by_stages) || std::ranges::max(more) < noise || (is_uneven && by_stages < by_work)) return;
    const Nanos usual_longest = lower_median(transformed(loads, &RankLoad::longest));
    const std::size_t rank = model_.layout.ranks_of(heaviest(more).front()).front();
    add_stages(more, works, loads[rank].longest - usual_longest, range, cost_of(by_stages), false);
  }

  Unevenness found;

 private:
  /// MPI's ranks take turns on their CPUs.
  [[nodiscard]] bool shares_cpus() const { return model_.trace.ranks.front().library == "mpi"; }

  static std::vector<Imbalance> the_large(std::span<const Imbalance> all) {
    const Nanos mean = sum_of_times(all) / std::ssize(all);
    std::vector<Imbalance> large;
    std::ranges::copy_if(all, std::back_inserter(large),
                         [mean](const Imbalance& each) { return 2 * each.time >= mean; });
    return large;
  }

  static bool are_pauses(std::span<const Imbalance> all) {
    return 4 * the_large(all).size() < 3 * all.size();
  }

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
    const bool once = 3 * longer >= 2 * extra;
    std::vector<int> ranks;
    for (const int stage : stages) {
      for (const std::size_t rank : model_.layout.ranks_of(stage))
        ranks.push_back(model_.trace.ranks[rank].rank);
    }
    // A stage's layers do not change in mid-run. Only the last has work that follows the data, in its loss.
    const bool is_the_rank = once || (has_onset && stages.front() + 1 < model_.layout.stages);
    if (ranks.size() == 1 && is_the_rank) {
      const auto count = static_cast<std::size_t>(range.size());
      const Episode episode{loop_.bounds[range.first], loop_.bounds[range.end], extra * range.size(), extra,
                            count};
      Finding finding = late_rank_finding(model_, model_.trace.index_of(ranks.front()), episode, lost);
      LateRank& late = std::get<LateRank>(finding.detail);
      late.collectives = count;
      late.alone_in_stage = true;
      late.measured = has_onset;
      return add(std::move(finding));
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
                              std::set(ranks.begin(), ranks.end()).size(),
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
};

}  // namespace

Unevenness find_unevenness(const JobModel& model, Nanos least_lag, std::span<const Finding> late,
                           IterationRange settled, std::vector<SlowSpell>& spells) {
  if (!model.loop || !model.is_whole || model.graph.ranks() < 2) return {};
  UnevennessFinder finder(model, least_lag);
  std::erase_if(spells, [&finder](const SlowSpell& spell) { return finder.explain(spell); });
  if (settled.size() > 0) finder.replay_settled(settled, late);
  return std::move(finder.found);
}

}  // namespace collsight
