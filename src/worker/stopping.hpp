// How long a batch is, and how many samples a series takes.
#pragma once

#include <vector>

#include "worker/method.hpp"

namespace collsight::bench {

/// The share of the median by which the far end of its 95% interval differs from it. Empty for fewer than six
/// samples, which have no such interval.
std::optional<double> precision_of(const std::vector<double>& samples);

/// The iterations in a batch, where a call takes about `call_us`.
int batch_length(const Method& method, double call_us);

/// How many samples to take before first looking at them.
int first_samples(const Method& method, double sample_us);

/// How many more to take after `taken`, which gave `precision` in `spent`; 0 to stop.
int further_samples(const Method& method, int taken, std::optional<double> precision, Nanos spent);

}  // namespace collsight::bench
