#include "analysis/diagnose/slow/spells.hpp"

#include "analysis/diagnose/slow/episode.hpp"
#include "base/stats/spread.hpp"

namespace collsight {
namespace {

constexpr double kLeastSlowdown = 1.1;
/// MPI's ranks share their CPUs with all else that runs.
constexpr double kLeastSlowdownOnCpus = 1.5;

/// Longer sequences make some of the calls larger, and the work grows as those do.
double growth_of_data(const Loop& loop, const PaceSpan& before, const PaceSpan& after) {
  // A loss or a norm is no measure of the data.
  constexpr double kFewestBytes = 4096;
  double most = 1;
  for (const std::span<const double> bytes : loop.bytes) {
    const double usual = mean(bytes.subspan(before.first, before.end - before.first));
    if (usual >= kFewestBytes)
      most = std::max(most, mean(bytes.subspan(after.first, after.end - after.first)) / usual);
  }
  return most;
}

/// A job may begin with a burst of calls like its own, to warm up or to skip batches. And its CPU begins by
/// running ahead of its GPU.
bool was_warm_up(const Loop& loop, const PaceSpan& early, const PaceSpan& later) {
  constexpr int kBurstFactor = 4;
  const int fewest_later_iterations = loop.by_ends ? 2 : 10;
  const Nanos length = early.mean * IterationRange{early.first, early.end}.size();
  return length < fewest_later_iterations * later.mean &&
         (!loop.by_ends || early.mean * kBurstFactor < later.mean);
}

bool is_slower(const JobModel& model, const PaceSpan& pace, const PaceSpan& quickest, Nanos least_rise) {
  const double least = model.trace.ranks.front().library == "mpi" ? kLeastSlowdownOnCpus : kLeastSlowdown;
  const double more_data = growth_of_data(*model.loop, quickest, pace);
  return pace.mean - quickest.mean >= least_rise && share(pace.mean, quickest.mean) >= least * more_data;
}

}  // namespace

std::vector<SlowSpell> find_slow_spells(const JobModel& model, Nanos least_rise) {
  std::vector<SlowSpell> spells;
  if (!model.loop) return spells;
  const std::span<const std::size_t> pauses = model.paces.pauses;
  const PaceSpan* quickest = &model.paces.spans.front();
  for (const PaceSpan& pace : model.paces.spans) {
    if (pace.mean < quickest->mean || was_warm_up(*model.loop, *quickest, pace)) quickest = &pace;
    if (!is_slower(model, pace, *quickest, least_rise)) continue;
    if (spells.empty() || spells.back().during.end != pace.first)
      spells.push_back(
          {{quickest->first, quickest->end, pauses}, {pace.first, pace.first, pauses}, quickest->mean});
    SlowSpell& spell = spells.back();
    const Nanos total =
        spell.slowed * spell.during.size() + pace.mean * IterationRange{pace.first, pace.end, pauses}.size();
    spell.during.end = pace.end;
    spell.slowed = total / spell.during.size();
  }
  const Nanos run_time = model.loop->steady_length();
  std::erase_if(
      spells, [run_time](const SlowSpell& spell) { return share(spell.lost(), run_time) < kLeastRunShare; });
  if (!model.is_whole) return spells;
  for (SlowSpell& spell : spells) {
    spell.usual_loads = loads_of(model, spell.before);
    spell.loads = loads_of(model, spell.during);
  }
  return spells;
}

}  // namespace collsight
