#include "analysis/compare/cases.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "base/lookup.hpp"
#include "base/stats/spread.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"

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
  std::size_t run = 0;
  const Series* series = nullptr;
  CurveVariant variant;
  std::vector<double> by_host;
};

struct HostPlaces {
  std::size_t count = 0;
  std::vector<std::size_t> of_rank;
};

void add_differing_settings(const std::array<std::span<const ComparedRun>, 2>& sides, Cases& cases) {
  std::map<std::string, std::array<std::set<std::string>, 2>> settings;
  for (const std::size_t side : {0U, 1U}) {
    for (const ComparedRun& run : sides.at(side)) {
      for (const auto& [name, value] : run.measurements.setup) settings[name].at(side).insert(value);
    }
  }
  const auto setting_of = [](const std::set<std::string>& values) -> std::optional<SideSetting> {
    if (values.empty()) return std::nullopt;
    return joined(std::vector(values.begin(), values.end()), " | ");
  };
  for (const auto& [name, values] : settings) {
    if (values[0] != values[1] && !differs_in_each_run(name))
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

/// Empty for fewer than three hosts, of which none can stand out.
std::vector<double> excess_by_host(const Series& series, const HostPlaces& hosts) {
  if (hosts.count < 3 || !series.members.empty() || series.rank_times_us.size() != hosts.of_rank.size())
    return {};
  std::vector<std::vector<double>> times(hosts.count);
  for (std::size_t rank = 0; rank < hosts.of_rank.size(); ++rank)
    times[hosts.of_rank[rank]].push_back(series.rank_times_us[rank]);
  const std::vector<double> logs = transformed(times, [](const auto& own) { return std::log(mean(own)); });
  return transformed(logs, [usual = median(logs)](double each) { return each - usual; });
}

void add_samples(const SidedSeries& entry, Samples& samples) {
  const Series& series = *entry.series;
  for (const double us : series.times_us) {
    if (us > 0 && std::isfinite(us)) samples.by_run[entry.run].logs.push_back(std::log(us));
  }
  if (RunSamples* run = value_for(samples.by_run, entry.run)) run->by_host = entry.by_host;
  samples.wrong += series.wrong.value_or(0);
  samples.choice = choice_of(series);
}

void summarise(RunSamples& run) {
  /// With this many samples a run's median absolute deviation is steady; with fewer it may well be zero.
  constexpr std::size_t kEnoughForMad = 8;
  run.centre = median(run.logs);
  if (run.logs.size() >= kEnoughForMad) {
    run.deviation =
        kDeviationPerMad *
        median(transformed(run.logs, [&run](double each) { return std::abs(each - run.centre); }));
  } else if (run.logs.size() > 1) {
    run.deviation = std::sqrt(variance(run.logs));
  }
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
    for (auto& [size, sides] : sizes) {
      for (Samples& side : sides) {
        for (auto& [run, samples] : side.by_run) summarise(samples);
      }
    }
    if (!sizes.empty()) cases.curves.push_back({collective, variant, std::move(sizes)});
  }
}

RunTraits traits_of(const Measurements& measurements) {
  const std::string backend = measurements.setting("backend");
  RunTraits traits{.on_cpus = backend == "mpi" || backend.starts_with("Open MPI") ||
                              measurements.setup.contains("share_gpu"),
                   .hosts = measurements.setting("hosts")};
  // Files that were joined list each one's value.
  const std::string loads = measurements.setting("other_cpu_percent");
  for (const std::string_view each : split(loads, '|')) {
    if (const std::optional<unsigned> percent = to_number<unsigned>(trimmed(each)))
      traits.other_load = std::max(traits.other_load.value_or(0), *percent / 100.0);
  }
  return traits;
}

HostPlaces host_places(const Measurements& measurements) {
  const std::vector<std::string> hosts = hosts_in(measurements);
  return {hosts.size(), transformed(measurements.locations, [&hosts](const RankLocation& rank) {
            return static_cast<std::size_t>(std::ranges::find(hosts, rank.host) - hosts.begin());
          })};
}

using SeriesByCollective = std::map<Collective, std::vector<SidedSeries>>;

void add_source(const ComparedRun& source, std::size_t side, bool with_waits, std::vector<RunTraits>& runs,
                SeriesByCollective& by_collective) {
  const Measurements& measurements = source.measurements;
  const bool has_passes = measurements.setup.contains("passes");
  // The cycles of one benchmark share its threads and connections, so they are only further samples.
  const bool has_cycles =
      !has_passes && measurements.setup.contains("collsight") && source.hosts_of_runs.empty();
  const RunTraits shared = traits_of(measurements);
  const HostPlaces hosts = host_places(measurements);
  const std::size_t first = runs.size();
  std::map<std::size_t, std::size_t> places;
  const auto add = [&](const Series& series, bool with_waiting) {
    const auto number = static_cast<std::size_t>(has_cycles ? 0 : series.run.value_or(0));
    const auto [place, is_new] = places.try_emplace(number, runs.size());
    if (is_new) {
      RunTraits& run = runs.emplace_back(shared);
      run.start = has_passes ? first : place->second;
      if (number < source.hosts_of_runs.size()) run.hosts = source.hosts_of_runs[number];
    }
    by_collective[series.collective].push_back(
        {side, place->second, &series, variant_of(series, with_waiting), excess_by_host(series, hosts)});
  };
  for (const Series& series : measurements.series) add(series, false);
  if (!with_waits) return;
  for (const Series& series : source.with_waiting) add(series, true);
}

}  // namespace

std::vector<std::string> hosts_in(const Measurements& measurements) {
  std::vector<std::string> hosts;
  std::set<std::string_view> seen;
  for (const RankLocation& rank : measurements.locations) {
    if (seen.insert(rank.host).second) hosts.push_back(rank.host);
  }
  return hosts;
}

Cases match_cases(std::span<const ComparedRun> before, std::span<const ComparedRun> after) {
  const auto has_waits = [](const ComparedRun& run) { return !run.with_waiting.empty(); };
  const bool both_wait = std::ranges::any_of(before, has_waits) && std::ranges::any_of(after, has_waits);
  Cases cases;
  SeriesByCollective by_collective;
  for (const ComparedRun& source : before) add_source(source, 0, both_wait, cases.runs, by_collective);
  for (const ComparedRun& source : after) add_source(source, 1, both_wait, cases.runs, by_collective);
  add_differing_settings({before, after}, cases);
  for (auto& [collective, entries] : by_collective) {
    drop_constant_traits(entries, cases.differences);
    add_curves(collective, entries, cases);
  }
  return cases;
}

}  // namespace collsight::compare
