#include "worker/stopping.hpp"

#include <cmath>

#include "base/stats/summary.hpp"

namespace collsight::bench {
namespace {

constexpr std::size_t kFewestForAnInterval = 6;
/// Filling and draining the pipeline takes tens of microseconds, which a batch this long no longer shows.
constexpr std::chrono::milliseconds kLongEnoughBatch{10};
/// Samples that are taken within a few time slices all share that moment's luck, and agree too well.
constexpr std::chrono::milliseconds kShortestSeries{20};

int how_many_fit(Nanos time, double each_us, int fewest, int most) {
  const double fitting = to_us(time) / each_us;
  return std::isnan(fitting) ? fewest : static_cast<int>(std::clamp<double>(fitting, fewest, most));
}

}  // namespace

std::optional<double> precision_of(const std::vector<double>& samples) {
  if (samples.size() < kFewestForAnInterval) return std::nullopt;
  const double middle = median(samples);
  const Interval interval = median_interval(samples);
  return std::max(interval.high - middle, middle - interval.low) / middle;
}

int batch_length(const Method& method, double call_us) {
  if (method.timing != Timing::host) return 1;
  if (method.iterations > 0) return method.iterations;
  return how_many_fit(kLongEnoughBatch, call_us * method.grouped, 1, kUsualIterations);
}

int first_samples(const Method& method, double sample_us) {
  const Nanos time =
      method.precision > 0 ? std::min<Nanos>(kShortestSeries, method.series_time) : method.series_time;
  return how_many_fit(time, sample_us, method.fewest_samples,
                      std::max(method.most_samples, method.fewest_samples));
}

int further_samples(const Method& method, int taken, std::optional<double> precision, Nanos spent) {
  const bool precise = precision && *precision <= method.precision;
  if (method.precision <= 0 || precise || taken >= method.most_samples || spent >= method.series_time)
    return 0;
  // The interval narrows with the root of the count. Each look is a chance to stop on luck, so there are few.
  const double needed = taken * std::pow(precision.value_or(1) / method.precision, 2);
  const double wanted = std::clamp<double>(needed - taken, taken / 2.0, taken);
  const int most = std::min(static_cast<int>(std::ceil(wanted)), method.most_samples - taken);
  return how_many_fit(method.series_time - spent, to_us(spent) / taken, 1, most);
}

}  // namespace collsight::bench
