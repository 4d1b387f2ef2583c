#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "analysis/diagnose/speed/speed.hpp"
#include "base/stats/summary.hpp"

namespace collsight {
namespace {

/// A change of protocol costs healthy machines up to about a third.
constexpr double kLeastDip = 1.4;
/// A lesser fall counts if it lasts for this many sizes, and to the end. Full caches cost healthy hosts a
/// tenth.
constexpr double kLeastStepDown = 1.22;
constexpr std::size_t kSizesOfStep = 2;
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

struct CurvePoint {
  std::vector<double> times_us;
  double variation = 0;
  double us = 0;  ///< The median.
  /// What the other sizes allow, and which one shows it.
  double allowed_us = std::numeric_limits<double>::infinity();
  Bytes compared = 0;

  [[nodiscard]] double slowdown() const { return us - allowed_us >= kLeastExcessUs ? us / allowed_us : 1; }
};

using PointsBySize = std::map<Bytes, CurvePoint>;

/// One collective under one configuration, with its repeats.
struct CurvePair {
  const Series* series = nullptr;
  const BenchmarkRun* run = nullptr;
  std::size_t runs = 1;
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
  into.runs += into.run != more.run ? 1 : 0;
  for (std::size_t place = 0; place < 2; ++place) {
    for (const auto& [size, point] : more.curves.at(place)) {
      CurvePoint& pooled = into.curves.at(place)[size];
      pooled.times_us.insert(pooled.times_us.end(), point.times_us.begin(), point.times_us.end());
      pooled.variation = std::max(pooled.variation, point.variation);
    }
  }
}

std::map<std::string, std::string> settings_of_run(std::map<std::string, std::string> setup) {
  std::erase_if(setup, [](const auto& each) { return differs_in_each_run(each.first); });
  return setup;
}

std::vector<CurvePair> gather_curves(const Evidence& evidence, const RunSet& left_out) {
  const auto configuration = [](const Series& series, const BenchmarkRun* run) {
    // Where NCCL chose, the choice changes along the curve. A log has one setting for each run.
    const bool forced = run->is_collsights && series.forced.value_or(false);
    return std::tuple(series.collective, series.type, series.ranks, series.reduction, series.root,
                      series.timing, series.synchronised, series.members,
                      forced ? series.algorithm : Algorithm::unknown,
                      forced ? series.protocol : Protocol::unknown, forced ? series.channels : std::nullopt,
                      settings_of_run(run->setup));
  };
  std::map<decltype(configuration({}, nullptr)), std::map<int, CurvePair>> by_run;
  const std::vector<Series>& all = evidence.measurements.value().series;
  const BenchmarkRun* run = evidence.runs.data();
  for (std::size_t at = 0; at < all.size(); ++at) {
    const Series& series = all[at];
    while (at >= run->first_series + run->series_count) ++run;
    if (left_out.contains(run) || run->separate) continue;
    // NCCL sends nothing at size 0 or on one rank, and the time to enqueue does not follow the size.
    if (series.size == 0 || series.ranks == 1 || series.timing == Timing::enqueue) continue;
    // A check's passes are samples of one curve.
    const int number =
        run->setup.contains("passes") ? all[run->first_series].run.value_or(0) : series.run.value_or(0);
    CurvePair& pair =
        by_run[configuration(series, run)].try_emplace(number, CurvePair{&series, run}).first->second;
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
  const auto allow = [](PointsBySize::value_type& each, double us, Bytes compared) {
    if (us >= each.second.allowed_us) return;
    each.second.allowed_us = us;
    each.second.compared = compared;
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

std::optional<OddSize> describe_spread(Bytes size, const CurvePoint& point) {
  std::vector<double> times = point.times_us;
  std::ranges::sort(times);
  const double quick = times[(times.size() - 1) / 4];
  const auto slow = std::ranges::lower_bound(times, std::max(kSlowSample * quick, quick + kLeastExcessUs));
  const auto count = static_cast<std::size_t>(times.end() - slow);
  if (static_cast<double>(count) >= kSlowShare * static_cast<double>(times.size())) {
    return OddSize{.oddity = Oddity::slow_samples,
                   .size_bytes = size,
                   .factor = slow[static_cast<std::ptrdiff_t>(count / 2)] / quick,
                   .time = from_us(*slow),
                   .usual = from_us(quick),
                   .longest = from_us(times.back()),
                   .slow_samples = count,
                   .samples = times.size()};
  }
  if (point.variation < kLeastVariation || point.variation * point.us < kLeastExcessUs) return std::nullopt;
  return OddSize{Oddity::calls_vary, size, 1 + point.variation, from_us(point.us), from_us(point.us)};
}

struct OddsOfCurve {
  std::vector<OddSize> dips;
  std::vector<OddSize> unstable;
};

void judge_size(const CurvePair& pair, Bytes size, OddsOfCurve& odd) {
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
    odd.dips.push_back({Oddity::dip, size, point.slowdown(), from_us(point.us),
                        from_us(worse.at(point.compared).us), point.compared});
    return;
  }
  for (const PointsBySize* curve : slowest_first) {
    if (std::optional<OddSize> spread = describe_spread(size, curve->at(size)))
      return odd.unstable.push_back(*std::move(spread));
  }
  if (first_time || point.slowdown() < kLeastSpike || point.us < kSlowSample * other.us) return;
  odd.unstable.push_back({.oddity = Oddity::one_placement,
                          .size_bytes = size,
                          .factor = point.us / other.us,
                          .time = from_us(point.us),
                          .usual = from_us(other.us),
                          .in_place = &worse == &pair.curves[1]});
}

/// The size from which on no bandwidth comes near that of the size before it again, in either placement.
std::vector<OddSize> find_step_down(const CurvePair& pair) {
  std::map<Bytes, Interval> times_us;
  for (const PointsBySize& curve : pair.curves) {
    for (const auto& [size, point] : curve) {
      Interval& us = times_us.try_emplace(size, Interval{point.us, point.us}).first->second;
      us = {std::min(us.low, point.us), std::max(us.high, point.us)};
    }
  }
  std::vector<OddSize> steps;
  double best_pace = std::numeric_limits<double>::infinity();
  std::size_t later = 0;
  for (auto after = times_us.rbegin(); after != times_us.rend() && std::next(after) != times_us.rend();
       ++after) {
    const auto& [size, us] = *after;
    const auto& [smaller, smaller_us] = *std::next(after);
    best_pace = std::min(best_pace, us.low / static_cast<double>(size));
    const double pace_before = smaller_us.high / static_cast<double>(smaller);
    if (++later >= kSizesOfStep && best_pace >= kLeastStepDown * pace_before &&
        us.low - pace_before * static_cast<double>(size) >= kLeastExcessUs)
      steps = {{Oddity::step_down, size, best_pace / pace_before, from_us(us.low), from_us(smaller_us.high),
                smaller}};
  }
  return steps;
}

Finding describe_sizes(Cause cause, const CurvePair& pair, std::vector<OddSize> sizes, bool names_run) {
  const Series& series = *pair.series;
  std::ranges::stable_sort(sizes, std::greater<>(), &OddSize::factor);
  const bool forced = series.forced.value_or(false);
  return {.cause = cause,
          .detail = OddSizes{series.collective, series.type, series.ranks, series.members,
                             forced ? series.algorithm : Algorithm::unknown,
                             forced ? series.protocol : Protocol::unknown, names_run ? pair.run->place : "",
                             std::move(sizes)}};
}

/// The findings of runs that ran alike become one, by the worst.
void add_once_for_each_kind(std::vector<std::pair<const CurvePair*, Finding>> odd,
                            std::span<const CurvePair> all, bool are_a_survey, Assessment& assessment) {
  const auto kind_of = [are_a_survey](const CurvePair& pair) {
    const Series& series = are_a_survey ? Series() : *pair.series;
    const bool forced = series.forced.value_or(false);
    return std::tuple(series.collective, series.type, series.ranks, series.members, series.reduction,
                      series.root, forced ? series.algorithm : Algorithm::unknown,
                      forced ? series.protocol : Protocol::unknown, pair.run->setting("gpu"));
  };
  std::map<decltype(kind_of({})), std::size_t> runs;
  for (const CurvePair& pair : all) runs[kind_of(pair)] += pair.runs;
  std::map<std::pair<Cause, decltype(kind_of({}))>, std::size_t> places;
  std::vector<Finding> findings;
  for (auto& [pair, finding] : odd) {
    auto& sizes = std::get<OddSizes>(finding.detail);
    sizes.runs = pair->runs;
    sizes.runs_alike = runs.at(kind_of(*pair));
    const auto [place, is_new] = places.try_emplace({finding.cause, kind_of(*pair)}, findings.size());
    if (is_new) {
      findings.push_back(std::move(finding));
      continue;
    }
    auto& known = std::get<OddSizes>(findings[place->second].detail);
    if (sizes.sizes.front().factor > known.sizes.front().factor) std::swap(sizes, known);
    known.runs += sizes.runs;
  }
  assessment.add(std::move(findings));
}

}  // namespace

bool judge_curves(const Evidence& evidence, const RunChoice& choice, Assessment& assessment) {
  bool judged_dips = false;
  bool judged_spread = false;
  std::vector<CurvePair> pairs = gather_curves(evidence, choice.left_out);
  std::vector<std::pair<const CurvePair*, Finding>> found;
  for (CurvePair& pair : pairs) {
    const bool on_cpus = pair.run->setting("backend") == "mpi";
    std::set<Bytes> sizes;
    for (PointsBySize& curve : pair.curves) {
      set_allowed_times(curve, on_cpus);
      judged_dips |= curve.size() > 1;
      for (const auto& [size, point] : curve) {
        sizes.insert(size);
        judged_spread |= point.times_us.size() > 1 || point.variation > 0;
      }
    }
    OddsOfCurve odd;
    for (const Bytes size : sizes) judge_size(pair, size, odd);
    if (odd.dips.empty() && pair.run->has_own_gpus()) odd.dips = find_step_down(pair);
    const bool names_run = evidence.runs.size() > 1;
    if (!odd.dips.empty())
      found.emplace_back(&pair, describe_sizes(Cause::dip, pair, std::move(odd.dips), names_run));
    if (!odd.unstable.empty())
      found.emplace_back(&pair, describe_sizes(Cause::unstable, pair, std::move(odd.unstable), names_run));
  }
  add_once_for_each_kind(std::move(found), pairs, choice.are_a_survey, assessment);
  if (!judged_dips) assessment.note({NoteCode::dips_unjudged});
  if (!judged_spread) assessment.note({NoteCode::spread_unjudged});
  return judged_dips || judged_spread;
}

}  // namespace collsight
