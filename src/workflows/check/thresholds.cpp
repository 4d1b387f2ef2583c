#include "workflows/check/thresholds.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/compare/compare.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "workflows/check/highlights.hpp"

namespace collsight::check {
namespace {

constexpr std::size_t kSlowerCurvesShown = 4;

void judge_bandwidths(const Thresholds& thresholds, const bench::SweepSpec& sweep,
                      const Measurements& measurements, Diagnosis& diagnosis) {
  const std::vector<Highlight> peaks = highlights_of(measurements);
  std::vector<std::string> misses;
  for (const Collective collective : sweep.collectives) {
    auto least = thresholds.least_bus_gbps.find(collective);
    if (least == thresholds.least_bus_gbps.end()) least = thresholds.least_bus_gbps.find(Collective::unknown);
    if (least == thresholds.least_bus_gbps.end()) continue;
    const auto peak = std::ranges::find(peaks, collective, &Highlight::collective);
    if (peak == peaks.end()) {
      misses.push_back(fmt::format("{} was not measured", name(collective)));
    } else if (peak->bus_gbps < least->second) {
      misses.push_back(
          fmt::format("{} reached {:.4g} of {:g} GB/s", name(collective), peak->bus_gbps, least->second));
    }
  }
  if (misses.empty()) {
    diagnosis.notes.emplace_back("The peak bus bandwidth meets --min-busbw.");
  } else {
    add_finding(diagnosis,
                {.cause = Cause::too_slow,
                 .summary = fmt::format("The bus bandwidth is below --min-busbw: {}.", joined(misses, "; ")),
                 .advice = "If the report's curves still rise at their end, raise --max-bytes or "
                           "--time-limit. Otherwise see which transport NCCL_DEBUG=INFO names."});
  }
}

std::string differences_text(const compare::Comparison& comparison) {
  std::vector<std::string> names;
  for (const compare::Difference& difference : comparison.differences) {
    if (difference.before && difference.after) names.push_back(difference.name);
  }
  return names.empty() ? "" : fmt::format(" The two differ in {}.", joined(names, ", "));
}

void judge_baseline(const Measurements& baseline, double tolerance, const Measurements& measurements,
                    Diagnosis& diagnosis) {
  const compare::ComparedRun before{baseline};
  const compare::ComparedRun after{measurements};
  const compare::Comparison comparison = compare::compare({&before, 1}, {&after, 1});
  Finding finding{.cause = Cause::too_slow};
  std::size_t sizes = 0;
  for (const compare::ComparedCurve& curve : comparison.curves) {
    sizes += curve.changes.size();
    const compare::Comparison alone{.curves = {curve}};
    if (alone.regressions(tolerance) == 0 || finding.evidence.size() == kSlowerCurvesShown) continue;
    const auto worst = std::ranges::max(curve.changes, {}, [](const compare::Change& change) {
      return change.outcome == compare::Direction::same ? 0 : change.ratio();
    });
    finding.evidence.push_back(fmt::format("{}: {}; most at {}, from {} to {}.", name(curve.collective),
                                           counted(alone.regressions(tolerance), "size"),
                                           show_bytes(worst.size), show_time(from_us(worst.before.time_us)),
                                           show_time(from_us(worst.after.time_us))));
  }
  if (const std::size_t slower = comparison.regressions(tolerance); slower > 0) {
    finding.summary = fmt::format("Slower than the baseline by over {:g}% at {} of {}.{}", 100 * tolerance,
                                  slower, counted(sizes, "size"), differences_text(comparison));
    finding.advice =
        "collsight compare, on the baseline and this run's folder, shows every size and setting.";
  } else if (sizes > 0) {
    diagnosis.notes.push_back(
        fmt::format("At none of {} is it slower than the baseline by over {:g}%, beyond noise.{}",
                    counted(sizes, "size"), 100 * tolerance, differences_text(comparison)));
  } else {
    finding.summary = "Nothing that was measured can be held against the baseline.";
    finding.advice = "Raise --time-limit, or use a baseline from as many ranks.";
  }
  if (!finding.summary.empty()) add_finding(diagnosis, std::move(finding));
}

}  // namespace

void parse_least_bandwidths(std::string_view text, Thresholds& thresholds) {
  for (const std::string_view entry : split(text, ',')) {
    const std::size_t equals = entry.find('=');
    const bool named = equals != std::string_view::npos;
    const double gbps = to_number<double>(trimmed(entry.substr(named ? equals + 1 : 0))).value_or(0);
    if (!std::isfinite(gbps) || gbps <= 0) {
      throw Error(R"("{}" is no bandwidth; expected GB/s, such as 400 or all_reduce=400)", printable(entry));
    }
    const Collective collective =
        named ? bench::parse_collectives(entry.substr(0, equals)).front() : Collective::unknown;
    if (!thresholds.least_bus_gbps.emplace(collective, gbps).second) {
      throw Error(R"("{}" gives two bandwidths for the same collective; a decimal mark is a point)",
                  printable(text));
    }
  }
}

void require_testable(const Thresholds& thresholds, const bench::SweepSpec& sweep, int ranks) {
  for (const auto& [collective, gbps] : thresholds.least_bus_gbps) {
    if (collective != Collective::unknown && std::ranges::count(sweep.collectives, collective) == 0) {
      throw Error("--min-busbw names {}, which --collectives leaves out", name(collective));
    }
  }
  if (!thresholds.baseline) return;
  for (const bench::SweepPoint& step : steps_of(sweep, ranks)) {
    const Bytes size = size_of(call_of(step, sweep, ranks), ranks);
    for (const Series& series : thresholds.baseline->series) {
      if (series.collective == step.call.collective && series.size == size) return;
    }
  }
  throw Error(
      "--baseline has none of this sweep's collectives at any of its sizes, {} to {}; see --collectives, "
      "--min-bytes and --max-bytes",
      show_bytes(sweep.sizes.front()), show_bytes(sweep.sizes.back()));
}

void judge_speed(const Thresholds& thresholds, const bench::SweepSpec& sweep,
                 const Measurements& measurements, Diagnosis& diagnosis) {
  if (!thresholds.least_bus_gbps.empty()) judge_bandwidths(thresholds, sweep, measurements, diagnosis);
  if (thresholds.baseline)
    judge_baseline(*thresholds.baseline, thresholds.tolerance, measurements, diagnosis);
}

}  // namespace collsight::check
