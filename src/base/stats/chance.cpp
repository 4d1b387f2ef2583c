#include "base/stats/chance.hpp"

#include <algorithm>
#include <cmath>

namespace collsight {
namespace {

double log_factorial(double n) {
  int sign = 0;
  return ::lgamma_r(n + 1, &sign);
}

}  // namespace

double chance_of_at_least(std::size_t hits, std::size_t tries, double each) {
  if (hits > tries) return 0;
  if (hits == 0 || each >= 1) return 1;
  if (each <= 0) return 0;
  const auto n = static_cast<double>(tries);
  double total = 0;
  for (std::size_t count = hits; count <= tries; ++count) {
    const auto k = static_cast<double>(count);
    const double term = std::exp(log_factorial(n) - log_factorial(k) - log_factorial(n - k) +
                                 k * std::log(each) + (n - k) * std::log1p(-each));
    total += term;
    if (k > n * each && term <= total * 1e-12) break;
  }
  return std::min(total, 1.0);
}

}  // namespace collsight
