#include "analysis/compare/cases.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "base/text.hpp"

namespace collsight::compare {
namespace {

UsedChoice choice_of(const Series& series) { return {series.algorithm, series.protocol, series.channels}; }

CurveVariant variant_of(const Series& series, bool with_waiting) {
  return {with_waiting, series.in_place,  series.ranks,
          series.type,  series.reduction, has_root(series.collective) ? series.root : std::nullopt,
          series.tier,  series.members,   series.forced.value_or(false) ? choice_of(series) : UsedChoice{},
          series.timing};
}

/// Curves in place come first, and names go by the alphabet.
struct VariantOrder {
  static auto key(const CurveVariant& of) {
    const auto named = [](auto value) { return value == decltype(value)::unknown ? "" : name(value); };
    return std::tuple(of.with_waiting, of.in_place != true, of.ranks, named(of.type), named(of.reduction),
                      of.root, of.tier, of.members, named(of.forced.algorithm), named(of.forced.protocol),
                      of.forced.channels, named(of.timing));
  }
  bool operator()(const CurveVariant& one, const CurveVariant& other) const { return key(one) < key(other); }
};

struct SidedSeries {
  std::size_t side = 0;
  std::size_t source = 0;
  const Series* series = nullptr;
  CurveVariant variant;
};

void add_differing_settings(const std::array<std::span<const ComparedRun>, 2>& sides, Cases& cases) {
  std::map<std::string, std::array<std::set<std::string>, 2>> settings;
  for (const std::size_t side : {0U, 1U}) {
    for (const ComparedRun& run : sides.at(side)) {
      for (const auto& [name, value] : run.measurements.setup) settings[name].at(side).insert(value);
    }
  }
  // These differ between any two runs.
  for (const char* name : {"NCCL_HOSTID", "NCCL_COMM_ID", "NCCL_DEBUG_FILE"}) settings.erase(name);
  const auto setting_of = [](const std::set<std::string>& values) -> std::optional<SideSetting> {
    if (values.empty()) return std::nullopt;
    return joined(std::vector(values.begin(), values.end()), " | ");
  };
  for (const auto& [name, values] : settings) {
    if (values[0] != values[1])
      cases.differences.push_back({name, setting_of(values[0]), setting_of(values[1])});
  }
}

/// A trait that has one value on each side describes the sides, and does not keep their series apart.
void drop_constant_traits(std::vector<SidedSeries>& entries, std::vector<Difference>& differences) {
  const CurveVariant unknown;
  const auto drop = [&](const std::string& name, auto trait) {
    std::array<std::optional<CurveVariant>, 2> sides;
    for (const SidedSeries& entry : entries) {
      std::optional<CurveVariant>& side = sides.at(entry.side);
      if (!side) side.emplace().*trait = entry.variant.*trait;
      if ((*side).*trait != entry.variant.*trait) return;
    }
    const auto& [before, after] = sides;
    if (!before || !after) return;
    const bool is_new = std::ranges::count(differences, name, &Difference::name) == 0;
    if (is_new && before != after && before != unknown && after != unknown)
      differences.push_back({name, *before, *after});
    for (SidedSeries& entry : entries) entry.variant.*trait = unknown.*trait;
  };
  drop("placement", &CurveVariant::in_place);
  drop("ranks", &CurveVariant::ranks);
  drop("type", &CurveVariant::type);
  drop("reduction", &CurveVariant::reduction);
  drop("root", &CurveVariant::root);
  drop("tier", &CurveVariant::tier);
  drop("group", &CurveVariant::members);
  drop("choice", &CurveVariant::forced);
  drop("timing", &CurveVariant::timing);
}

void add_samples(const SidedSeries& entry, Samples& samples) {
  const Series& series = *entry.series;
  std::vector<double>& times = samples.by_run[{entry.source, series.run.value_or(0)}];
  std::ranges::copy_if(series.times_us, std::back_inserter(times),
                       [](double us) { return us > 0 && std::isfinite(us); });
  if (times.empty()) samples.by_run.erase({entry.source, series.run.value_or(0)});
  samples.wrong += series.wrong.value_or(0);
  samples.choice = choice_of(series);
}

void add_curves(Collective collective, const std::vector<SidedSeries>& entries, Cases& cases) {
  std::map<CurveVariant, std::map<Bytes, SamplePair>, VariantOrder> curves;
  for (const SidedSeries& entry : entries)
    add_samples(entry, curves[entry.variant][entry.series->size].at(entry.side));
  for (auto& [variant, sizes] : curves) {
    // Beside real sizes, 0 is a benchmark's row in which nothing was sent.
    if (sizes.size() > 1) sizes.erase(0);
    std::erase_if(sizes, [&cases](const auto& size) {
      const auto& [before, after] = size.second;
      cases.with_wrong_data += after.wrong > 0 ? 1 : 0;
      if (before.by_run.empty() != after.by_run.empty()) ++cases.unmatched.at(before.by_run.empty() ? 1 : 0);
      return before.by_run.empty() || after.by_run.empty();
    });
    if (!sizes.empty()) cases.curves.push_back({collective, variant, std::move(sizes)});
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
              {side, source, &series, variant_of(series, with_waiting)});
      };
      add(runs[source].measurements.series, false);
      if (both_wait) add(runs[source].with_waiting, true);
    }
  }
  Cases cases;
  add_differing_settings({before, after}, cases);
  for (auto& [collective, entries] : by_collective) {
    drop_constant_traits(entries, cases.differences);
    add_curves(collective, entries, cases);
  }
  return cases;
}

}  // namespace collsight::compare
