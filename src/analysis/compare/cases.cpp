#include "analysis/compare/cases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "model/series_words.hpp"

namespace collsight::compare {
namespace {

constexpr std::array<std::string_view, 10> kTraitNames{"waiting", "placement", "ranks", "type",   "reduction",
                                                       "root",    "tier",      "group", "choice", "timing"};

/// What can tell two series of one collective and size apart, as words. Unknown is empty.
using Traits = std::array<std::string, kTraitNames.size()>;

Traits traits_of(const Series& series, bool with_waiting) {
  return {with_waiting ? "with waiting" : "",
          series.in_place ? "in place" : "out of place",
          series.ranks > 0 ? counted(series.ranks, "rank") : "",
          name_if_known(series.type),
          name_if_known(series.reduction),
          series.root && has_root(series.collective) ? fmt::format("root {}", *series.root) : "",
          series.tier ? fmt::format("tier {}", *series.tier) : "",
          series.members.empty() ? "" : show_ranks(series.members),
          series.forced.value_or(false) ? choice_words(series) : "",
          name_if_known(series.timing)};
}

struct SidedSeries {
  std::size_t side = 0;
  std::size_t source = 0;
  const Series* series = nullptr;
  Traits traits;
};

/// A trait that has one value on each side describes the sides, and does not keep their series apart.
void drop_constant_traits(std::vector<SidedSeries>& entries, std::vector<Difference>& differences) {
  for (std::size_t trait = 1; trait < kTraitNames.size(); ++trait) {
    std::array<std::set<std::string>, 2> values;
    for (const SidedSeries& entry : entries) values.at(entry.side).insert(entry.traits.at(trait));
    if (values[0].size() != 1 || values[1].size() != 1) continue;
    const Difference difference{std::string(kTraitNames.at(trait)), *values[0].begin(), *values[1].begin()};
    const bool is_new =
        std::ranges::find(differences, difference.name, &Difference::name) == differences.end();
    if (is_new && difference.before != difference.after && difference.before != "" && difference.after != "")
      differences.push_back(difference);
    for (SidedSeries& entry : entries) entry.traits.at(trait).clear();
  }
}

void add_samples(const SidedSeries& entry, Samples& samples) {
  const Series& series = *entry.series;
  std::vector<double>& times = samples.by_run[{entry.source, series.run.value_or(0)}];
  std::ranges::copy_if(series.times_us, std::back_inserter(times),
                       [](double us) { return us > 0 && std::isfinite(us); });
  if (times.empty()) samples.by_run.erase({entry.source, series.run.value_or(0)});
  samples.wrong += series.wrong.value_or(0);
  samples.choice = choice_words(series);
}

void add_curves(Collective collective, const std::vector<SidedSeries>& entries, Cases& cases) {
  std::map<Traits, std::map<Bytes, SamplePair>> curves;
  for (const SidedSeries& entry : entries)
    add_samples(entry, curves[entry.traits][entry.series->size].at(entry.side));
  for (auto& [traits, sizes] : curves) {
    // Beside real sizes, 0 is a benchmark's row in which nothing was sent.
    if (sizes.size() > 1) sizes.erase(0);
    std::erase_if(sizes, [&cases](const auto& size) {
      const auto& [before, after] = size.second;
      cases.spoilt += after.wrong > 0 ? 1 : 0;
      if (before.by_run.empty() != after.by_run.empty()) ++cases.unmatched.at(before.by_run.empty() ? 1 : 0);
      return before.by_run.empty() || after.by_run.empty();
    });
    std::vector<std::string> words(traits.begin(), traits.end());
    std::erase(words, "");
    if (!sizes.empty()) cases.curves.push_back({collective, joined(words, ", "), std::move(sizes)});
  }
}

}  // namespace

Cases match_cases(std::span<const ComparedRun> before, std::span<const ComparedRun> after) {
  const auto has_waits = [](const ComparedRun& run) { return !run.with_waiting.empty(); };
  const bool both_wait = std::ranges::any_of(before, has_waits) && std::ranges::any_of(after, has_waits);
  std::map<Collective, std::vector<SidedSeries>> by_collective;
  for (const std::size_t side : {0U, 1U}) {
    const std::span<const ComparedRun> runs = side == 0 ? before : after;
    for (std::size_t source = 0; source < runs.size(); ++source) {
      const auto add = [&](const std::vector<Series>& all, bool with_waiting) {
        for (const Series& series : all)
          by_collective[series.collective].push_back(
              {side, source, &series, traits_of(series, with_waiting)});
      };
      add(runs[source].measurements.series, false);
      if (both_wait) add(runs[source].with_waiting, true);
    }
  }
  Cases cases;
  for (auto& [collective, entries] : by_collective) {
    drop_constant_traits(entries, cases.differences);
    add_curves(collective, entries, cases);
  }
  return cases;
}

}  // namespace collsight::compare
