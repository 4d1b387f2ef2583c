#include "analysis/diagnose/speed/curves.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "base/stats/summary.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

/// A change of protocol costs healthy machines up to about a third.
constexpr double kLeastDip = 1.4;
/// One sample that the other placement does not bear out must stand out more.
constexpr double kLeastSpike = 2;
/// Launch times alone vary by a few microseconds.
constexpr double kLeastExcessUs = 10;
/// A size is unstable if this share of its samples take this many times as long as the quick ones.
constexpr double kSlowShare = 0.2;
constexpr double kSlowSample = 1.5;
constexpr double kLeastVariation = 0.3;
/// Runs with the same known settings are repeats if they are this close at the typical size.
constexpr double kRepeatsWithin = 1.1;
constexpr std::size_t kMostRepeatsTried = 16;
constexpr std::size_t kMostCurveLines = 5;

struct CurvePoint {
  std::vector<double> times_us;
  double variation = 0;
  double us = 0;  ///< The median.
  /// What the other sizes allow, and which one shows it.
  double allowed_us = std::numeric_limits<double>::infinity();
  Bytes witness = 0;

  [[nodiscard]] double slowdown() const { return us - allowed_us >= kLeastExcessUs ? us / allowed_us : 1; }
};

using PointsBySize = std::map<Bytes, CurvePoint>;

/// One collective under one configuration, with its repeats.
struct CurvePair {
  const Series* series = nullptr;
  const BenchmarkRun* run = nullptr;
  std::array<PointsBySize, 2> curves;  ///< Out of place, and in place.
};

bool repeats(const CurvePair& earlier, const CurvePair& later) {
  std::vector<double> misses;
  for (std::size_t place = 0; place < 2; ++place) {
    for (const auto& [size, point] : later.curves.at(place)) {
      if (const auto same = earlier.curves.at(place).find(size); same != earlier.curves.at(place).end())
        misses.push_back(std::abs(std::log(lower_median(point.times_us) / same->second.times_us.front())));
    }
  }
  return !misses.empty() && lower_median(misses) <= std::log(kRepeatsWithin);
}

void pool_curves(CurvePair& into, const CurvePair& more) {
  for (std::size_t place = 0; place < 2; ++place) {
    for (const auto& [size, point] : more.curves.at(place)) {
      CurvePoint& pooled = into.curves.at(place)[size];
      pooled.times_us.insert(pooled.times_us.end(), point.times_us.begin(), point.times_us.end());
      pooled.variation = std::max(pooled.variation, point.variation);
    }
  }
}

std::vector<CurvePair> gather_curves(const Evidence& evidence) {
  const auto configuration = [](const Series& series, const BenchmarkRun* run) {
    // Where NCCL chose, the choice changes along the curve. A log has one setting for each run.
    const bool forced = run == nullptr && series.forced.value_or(false);
    return std::tuple(series.collective, series.type, series.ranks, series.reduction, series.root,
                      series.timing, series.synchronised, series.members,
                      forced ? series.algorithm : Algorithm::unknown,
                      forced ? series.protocol : Protocol::unknown, forced ? series.channels : std::nullopt,
                      run != nullptr ? run->setup : decltype(run->setup)());
  };
  std::map<decltype(configuration({}, nullptr)), std::map<int, CurvePair>> by_run;
  const std::vector<Series>& all = evidence.measurements.value().series;
  for (std::size_t at = 0; at < all.size(); ++at) {
    const Series& series = all[at];
    // NCCL sends nothing at size 0 or on one rank, and the time to enqueue does not follow the size.
    if (series.size == 0 || series.ranks == 1 || series.timing == Timing::enqueue) continue;
    const auto number = static_cast<std::size_t>(series.run.value_or(0));
    const BenchmarkRun* run = number < evidence.runs.size() ? &evidence.runs[number] : nullptr;
    CurvePair& pair = by_run[configuration(series, run)]
                          .try_emplace(series.run.value_or(0), CurvePair{&series, run})
                          .first->second;
    CurvePoint& point = pair.curves.at(series.in_place ? 1 : 0)[series.size];
    point.times_us.insert(point.times_us.end(), series.times_us.begin(), series.times_us.end());
    if (const auto remark = evidence.remarks.find(at); remark != evidence.remarks.end())
      point.variation = remark->second.variation.value_or(0);
  }
  std::vector<CurvePair> pairs;
  for (auto& [key, runs] : by_run) {
    const std::size_t first = pairs.size();
    for (auto& [number, pair] : runs) {
      const std::span<CurvePair> earlier =
          std::span(pairs).last(std::min(kMostRepeatsTried, pairs.size() - first));
      const auto same = std::ranges::find_if(
          earlier, [&later = pair](const CurvePair& each) { return repeats(each, later); });
      same != earlier.end() ? pool_curves(*same, pair) : pairs.push_back(std::move(pair));
    }
  }
  return pairs;
}

/// A size need take no longer than a larger one, nor than its bytes at a smaller one's bandwidth. On CPUs the
/// bandwidth falls for good once the caches are full, so there a larger size must reach it again.
void set_allowed_times(PointsBySize& curve, bool on_cpus) {
  const auto pace = [](const PointsBySize::value_type& each) {
    return each.second.us / static_cast<double>(each.first);
  };
  const auto allow = [](PointsBySize::value_type& each, double us, Bytes witness) {
    if (us >= each.second.allowed_us) return;
    each.second.allowed_us = us;
    each.second.witness = witness;
  };
  for (auto& [size, point] : curve) point.us = lower_median(point.times_us);
  std::vector<double> best_later_pace;
  const PointsBySize::value_type* quickest = nullptr;
  double later = std::numeric_limits<double>::infinity();
  std::for_each(curve.rbegin(), curve.rend(), [&](PointsBySize::value_type& each) {
    if (quickest != nullptr) allow(each, quickest->second.us, quickest->first);
    if (quickest == nullptr || each.second.us < quickest->second.us) quickest = &each;
    best_later_pace.push_back(later);
    later = std::min(later, pace(each));
  });
  const PointsBySize::value_type* widest = nullptr;
  for (PointsBySize::value_type& each : curve) {
    if (widest != nullptr)
      allow(each,
            static_cast<double>(each.first) * std::max(pace(*widest), on_cpus ? best_later_pace.back() : 0),
            widest->first);
    if (widest == nullptr || pace(each) < pace(*widest)) widest = &each;
    best_later_pace.pop_back();
  }
}

/// One line of a finding.
struct OddSize {
  Bytes size = 0;
  double factor = 1;
  std::string text;
};

std::string show_us(double us) { return show_time(from_us(us)); }

OddSize describe_dip(const Series& series, const PointsBySize& curve, Bytes size) {
  const CurvePoint& point = curve.at(size);
  const CurvePoint& witness = curve.at(point.witness);
  if (point.witness > size) {
    return {size, point.slowdown(),
            fmt::format("{} takes {}, but {} only {}.", show_bytes(size), show_us(point.us),
                        show_bytes(point.witness), show_us(witness.us))};
  }
  const bool has_bus = series.ranks > 1 && series.collective != Collective::unknown;
  const auto gbps = [&](Bytes bytes, double us) {
    return has_bus ? bus_gbps(series.collective, series.ranks, bytes, us) : algorithm_gbps(bytes, us);
  };
  return {
      size, point.slowdown(),
      fmt::format("{} takes {}: {:.3g} GB/s of {} bandwidth, against {:.3g} GB/s at {}.", show_bytes(size),
                  show_us(point.us), gbps(size, point.us), has_bus ? "bus" : "algorithm",
                  gbps(point.witness, witness.us), show_bytes(point.witness))};
}

std::optional<OddSize> describe_spread(Bytes size, const CurvePoint& point) {
  std::vector<double> times = point.times_us;
  std::ranges::sort(times);
  const double quick = times[(times.size() - 1) / 4];
  const auto slow = std::ranges::lower_bound(times, std::max(kSlowSample * quick, quick + kLeastExcessUs));
  const auto count = static_cast<std::size_t>(times.end() - slow);
  if (static_cast<double>(count) >= kSlowShare * static_cast<double>(times.size())) {
    return OddSize{size, slow[static_cast<std::ptrdiff_t>(count / 2)] / quick,
                   fmt::format("{}: {} of {} samples take {}{}, against {} for the quick ones.",
                               show_bytes(size), count, times.size(), show_us(*slow),
                               count > 1 ? " to " + show_us(times.back()) : "", show_us(quick))};
  }
  if (point.variation < kLeastVariation || point.variation * point.us < kLeastExcessUs) return std::nullopt;
  return OddSize{size, 1 + point.variation,
                 fmt::format("{}: single calls vary by {:.0f}% of their mean.", show_bytes(size),
                             100 * point.variation)};
}

struct OddSizes {
  std::vector<OddSize> dips;
  std::vector<OddSize> unstable;
};

void judge_size(const CurvePair& pair, Bytes size, OddSizes& odd) {
  std::vector<const PointsBySize*> slowest_first;
  for (const PointsBySize& curve : pair.curves) {
    if (curve.contains(size)) slowest_first.push_back(&curve);
  }
  std::ranges::stable_sort(slowest_first, std::greater<>(),
                           [size](const PointsBySize* curve) { return curve->at(size).slowdown(); });
  const PointsBySize& worse = *slowest_first.front();
  const CurvePoint& point = worse.at(size);
  const CurvePoint& other = slowest_first.back()->at(size);
  // The very first time may include setting up connections.
  const bool first_time = size == worse.begin()->first && point.times_us.size() == 1 &&
                          (&point == &other || other.slowdown() < kLeastDip);
  const bool always =
      std::ranges::min(point.times_us) >= kLeastDip * point.allowed_us && point.slowdown() >= kLeastDip;
  if (!first_time && always && (other.slowdown() >= kLeastDip || point.times_us.size() > 2)) {
    odd.dips.push_back(describe_dip(*pair.series, worse, size));
    return;
  }
  for (const PointsBySize* curve : slowest_first) {
    if (std::optional<OddSize> spread = describe_spread(size, curve->at(size)))
      return odd.unstable.push_back(*std::move(spread));
  }
  if (first_time || point.slowdown() < kLeastSpike || point.us < kSlowSample * other.us) return;
  const bool in_place = &worse == &pair.curves[1];
  odd.unstable.push_back({size, point.us / other.us,
                          fmt::format("{} took {} {}, but {} {}.", show_bytes(size), show_us(point.us),
                                      in_place ? "in place" : "out of place", show_us(other.us),
                                      in_place ? "out of place" : "in place")});
}

Finding describe_sizes(Cause cause, const CurvePair& pair, std::vector<OddSize> sizes, bool names_run) {
  const Series& series = *pair.series;
  const std::string where = sizes.size() == 1
                                ? show_bytes(sizes.front().size)
                                : fmt::format("{} sizes from {} to {}", sizes.size(),
                                              show_bytes(sizes.front().size), show_bytes(sizes.back().size));
  std::ranges::stable_sort(sizes, std::greater<>(), &OddSize::factor);
  const std::string subject = fmt::format(
      "{}{}{}", series.collective == Collective::unknown ? "The collective" : name(series.collective),
      series.type == DataType::unknown ? "" : fmt::format(" of {}", name(series.type)),
      series.ranks > 0 ? " on " + counted(series.ranks, "rank") : "");
  Finding finding{.cause = cause};
  if (cause == Cause::dip) {
    finding.summary = fmt::format("{} has a dip at {}: {}{:.1f} times as long as its other sizes allow.",
                                  subject, where, sizes.size() > 1 ? "up to " : "", sizes.front().factor);
    finding.advice =
        "Repeat these sizes. If the dip stays, another algorithm or protocol is likely to be quicker there: "
        "try NCCL_ALGO and "
        "NCCL_PROTO, or collsight tune.";
  } else {
    finding.summary = fmt::format("{} is unstable at {}.", subject, where);
    finding.advice =
        "Look for other jobs on these hosts or links, for congestion, and for ranks that are not bound to "
        "CPUs.";
  }
  for (OddSize& each : std::span(sizes).first(std::min(kMostCurveLines, sizes.size())))
    finding.evidence.push_back(std::move(each.text));
  if (!series.members.empty())
    finding.evidence.push_back(fmt::format("Among {}.", show_ranks(series.members)));
  if (series.forced.value_or(false) &&
      (series.algorithm != Algorithm::unknown || series.protocol != Protocol::unknown))
    finding.evidence.push_back(fmt::format("With the algorithm {} and the protocol {}.",
                                           name(series.algorithm), name(series.protocol)));
  if (names_run && pair.run != nullptr)
    finding.evidence.push_back(fmt::format("In the run at {}.", pair.run->place));
  return finding;
}

bool ran_on_cpus(const Evidence& evidence, const CurvePair& pair) {
  const std::map<std::string, std::string>& setup =
      pair.run != nullptr ? pair.run->setup : evidence.measurements.value().setup;
  return setup.contains("backend") && setup.at("backend") == "mpi";
}

}  // namespace

CurveFindings judge_curves(const Evidence& evidence) {
  CurveFindings result;
  for (CurvePair& pair : gather_curves(evidence)) {
    std::set<Bytes> sizes;
    for (PointsBySize& curve : pair.curves) {
      set_allowed_times(curve, ran_on_cpus(evidence, pair));
      result.judged_dips |= curve.size() > 1;
      for (const auto& [size, point] : curve) {
        sizes.insert(size);
        result.judged_spread |= point.times_us.size() > 1 || point.variation > 0;
      }
    }
    OddSizes odd;
    for (const Bytes size : sizes) judge_size(pair, size, odd);
    const bool names_run = evidence.runs.size() > 1;
    if (!odd.dips.empty())
      result.findings.push_back(describe_sizes(Cause::dip, pair, std::move(odd.dips), names_run));
    if (!odd.unstable.empty())
      result.findings.push_back(describe_sizes(Cause::unstable, pair, std::move(odd.unstable), names_run));
  }
  return result;
}

}  // namespace collsight
