#include "analysis/diagnose/slow/uneven_findings.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "analysis/matching/checkpoints.hpp"
#include "base/stats/chance.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {

std::vector<int> heaviest(std::span<const Nanos> more) {
  const Nanos most = std::ranges::max(more);
  std::vector<int> heavy;
  for (std::size_t at = 0; at < more.size(); ++at) {
    if (2 * more[at] >= most || more[at] == most) heavy.push_back(static_cast<int>(at));
  }
  return heavy;
}

Nanos sum_of_times(std::span<const Imbalance> all, Nanos Imbalance::*measure) {
  return std::transform_reduce(all.begin(), all.end(), Nanos{}, std::plus{}, std::mem_fn(measure));
}

std::vector<Imbalance> the_large(std::span<const Imbalance> all) {
  const Nanos mean = sum_of_times(all) / std::ssize(all);
  std::vector<Imbalance> large;
  std::ranges::copy_if(all, std::back_inserter(large),
                       [mean](const Imbalance& each) { return 2 * each.time >= mean; });
  return large;
}

bool are_pauses(std::span<const Imbalance> all) {
  constexpr int kLeastContrast = 8;
  std::vector<Nanos> times = transformed(all, &Imbalance::time);
  std::ranges::sort(times);
  const std::size_t small = all.size() - the_large(all).size();
  return 4 * small > all.size() && kLeastContrast * times[small / 2] <= times[(small + all.size() - 1) / 2];
}

Bytes checkpoint_in(const JobModel& model, const Imbalance& pause) {
  const std::vector<Nanos>& bounds = model.loop->bounds;
  return checkpoint_within(model.trace.ranks[pause.rank], bounds[pause.iteration],
                           bounds[pause.iteration + 1]);
}

void UnevenFindings::add_stages(std::span<const Nanos> more, const std::vector<Nanos>& works, bool once,
                                const UnevenSpan& span) {
  const std::vector<int> stages = heaviest(more);
  std::vector<int> ranks;
  for (const int stage : stages) {
    for (const std::size_t rank : model.layout.ranks_of(stage)) ranks.push_back(model.trace.ranks[rank].rank);
  }
  // A stage's layers do not change in mid-run. Only the last has work that follows the data, in its loss.
  const bool is_the_rank = once || (span.has_onset && stages.front() + 1 < model.layout.stages);
  if (ranks.size() == 1 && is_the_rank) {
    return add(late_in_iterations(model, model.trace.index_of(ranks.front()), span.range,
                                  std::ranges::max(more), span.lost,
                                  span.has_onset ? LateSign::own_past : LateSign::other_stages));
  }
  std::ranges::sort(ranks);
  add({.cause = Cause::uneven_stages,
       .ranks = std::move(ranks),
       .since = model.loop->bounds[span.range.first],
       .lost = span.lost,
       .detail = UnevenStages{model.run_time(), transformed(stages, [](int stage) { return stage + 1; }),
                              works, once, span.has_onset ? std::optional(span.range.first) : std::nullopt}});
}

void UnevenFindings::add_uneven_work(std::span<const Imbalance> all, const UnevenSpan& span) {
  const std::vector<Imbalance> large = the_large(all);
  const std::vector<std::size_t> ranks = transformed(large, &Imbalance::rank);
  add({.cause = Cause::uneven_work,
       .since = model.loop->bounds[span.range.first],
       .lost = span.lost,
       .detail =
           UnevenWork{model.run_time(), are_pauses(all), large.size(), all.size(),
                      lower_median(transformed(large, &Imbalance::time)),
                      std::set(ranks.begin(), ranks.end()).size(), !span.has_onset && model.understates(),
                      span.has_onset ? std::optional(span.range.first) : std::nullopt}});
}

bool UnevenFindings::add_pausing_rank(std::span<const Imbalance> all, const UnevenSpan& span) {
  std::vector<Imbalance> own = the_large(all);
  if (own.empty() || shares_cpus || !are_pauses(all)) return false;
  const std::size_t rank = std::ranges::max(own, {}, &Imbalance::time).rank;
  const Nanos longest = weighted_median(transformed(own, &Imbalance::time));
  std::erase_if(own, [longest](const Imbalance& each) { return 2 * each.time < longest; });
  const std::size_t of_all = own.size();
  std::erase_if(own, [rank](const Imbalance& each) { return each.rank != rank; });
  const auto ranks = static_cast<double>(model.graph.ranks());
  const bool alone =
      own.size() == of_all || (5 * own.size() > 4 * of_all &&
                               ranks * chance_of_at_least(own.size(), of_all, 1 / ranks) < kFalseAlarmChance);
  const Nanos typical = lower_median(transformed(own, &Imbalance::time));
  // Where one rank pauses in nearly all iterations, another seems to in the rest. But those are the quick
  // ones.
  const std::vector<Nanos>& times = model.loop->times;
  const auto time_of = [&times](const Imbalance& each) { return times[each.iteration]; };
  const bool slows =
      2 * (lower_median(transformed(own, time_of)) - std::ranges::min(transformed(all, time_of))) >= typical;
  const bool stands_out = slows && typical >= kLongDelay && own.size() >= kFewestLongDelays;
  if (!stands_out || !alone || model.layout.ranks_of(model.layout.stage[rank]).size() > 1) return false;
  Finding finding = late_in_iterations(model, rank, {own.front().iteration, span.range.end}, typical,
                                       span.lost, LateSign::own_past);
  LateRank& late = std::get<LateRank>(finding.detail);
  late.late = own.size();
  const std::vector<Bytes> written =
      transformed(own, [this](const Imbalance& each) { return checkpoint_in(model, each); });
  if (2 * std::ranges::count(written, 0) < std::ssize(written)) {
    late.written_bytes = std::reduce(written.begin(), written.end());
    finding.suspect_hosts.clear();
  }
  add(std::move(finding));
  return true;
}

void UnevenFindings::add(Finding finding) {
  const auto same = std::ranges::find_if(found.findings, [&finding](const Finding& each) {
    return each.cause == finding.cause && each.ranks == finding.ranks;
  });
  if (same == found.findings.end()) return found.findings.push_back(std::move(finding));
  const Nanos lost = same->lost.value_or(Nanos{}) + finding.lost.value_or(Nanos{});
  if (finding.lost > same->lost) *same = std::move(finding);
  same->lost = lost;
}

Unevenness find_unevenness(const JobModel& model, Nanos least_lag, std::span<const Finding> late,
                           IterationRange settled, std::vector<SlowSpell>& spells) {
  if (!model.loop || !model.is_whole || model.graph.ranks() < 2) return {};
  UnevenFindings uneven{model,
                        least_lag,
                        processes_on_a_gpu(model.trace) > 1,
                        model.trace.ranks.front().library == "mpi",
                        {.as_peers = std::vector<bool>(model.graph.ranks())}};
  for (const Finding& finding : late)
    uneven.mend.as_peers[model.trace.index_of(finding.ranks.front())] = true;
  std::erase_if(spells, [&uneven](const SlowSpell& spell) { return explain_spell(spell, uneven); });
  if (uneven.pauses_throughout) settled.end = model.loop->count();
  if (settled.size() > 0) replay_settled(settled, uneven);
  return std::move(uneven.found);
}

}  // namespace collsight
