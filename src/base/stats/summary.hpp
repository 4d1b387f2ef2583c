// Robust summaries of samples.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace collsight {

/// Interpolates linearly between samples, of which there must be one.
double quantile(std::vector<double> samples, double fraction);
double median(std::vector<double> samples);

/// The middle one of `values`, or the lower of the middle two; the type's zero if there is none.
template <class Value>
Value lower_median(std::vector<Value> values) {
  if (values.empty()) return Value{};
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>((values.size() - 1) / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// The mean without the largest tenth: a healthy tail counts, but not one stall. Zero if there is no value.
template <class Value>
Value mean_without_slowest(std::vector<Value> values) {
  if (values.size() < 2) return values.empty() ? Value{} : values.front();
  std::sort(values.begin(), values.end());
  values.resize(values.size() - (values.size() + 9) / 10);
  return std::accumulate(values.begin(), values.end(), Value{}) / std::ssize(values);
}

struct Interval {
  double low = 0;
  double high = 0;
};

/// Holds the true median with a chance of 95%, whatever the distribution. Fewer than six samples cannot
/// give that much, and get their whole range.
Interval median_interval(std::vector<double> samples);

}  // namespace collsight
