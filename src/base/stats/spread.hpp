// How far estimates scatter, and how wide an interval must therefore be.
#pragma once

#include <span>

namespace collsight {

/// For normal samples: the standard deviation over the median absolute one.
constexpr double kDeviationPerMad = 1.4826;

double mean(std::span<const double> samples);

/// Of a population, estimated from two samples or more.
double variance(std::span<const double> samples);

/// How many standard errors to each side hold the truth with that chance, if the error is known.
double normal_reach(double confidence);

/// The same if the error is itself estimated, with these degrees of freedom: Student's t.
double student_reach(double confidence, double freedom);

}  // namespace collsight
