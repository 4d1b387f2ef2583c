// How well `predict` gives the rows that are left out of real tables, beside two usual methods.
// Usage: predict_accuracy TABLE...   Each is a cost table, a folder of them, or collsight's measurements.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "analysis/predict/price_list.hpp"
#include "base/error.hpp"
#include "base/stats/summary.hpp"
#include "model/cost_table.hpp"
#include "model/measurements_file.hpp"

namespace collsight::predict {
namespace {

/// The least-squares line through all rows, held between the two around `size`: msmodeling's method.
double by_global_line(const std::vector<Knot>& knots, const Estimate& around, Bytes size) {
  double mean_size = 0;
  double mean_time = 0;
  const auto count = static_cast<double>(knots.size());
  for (const Knot& knot : knots) {
    mean_size += static_cast<double>(knot.size) / count;
    mean_time += knot.time_us / count;
  }
  double covariance = 0;
  double variance = 0;
  for (const Knot& knot : knots) {
    covariance += (static_cast<double>(knot.size) - mean_size) * (knot.time_us - mean_time);
    variance += std::pow(static_cast<double>(knot.size) - mean_size, 2);
  }
  const double low = around.below.value().time_us;
  const double high = around.above.value().time_us;
  return std::clamp(mean_time + covariance / variance * (static_cast<double>(size) - mean_size),
                    std::min(low, high), std::max(low, high));
}

double by_chord(const Knot& low, const Knot& high, Bytes size) {
  return low.time_us + (high.time_us - low.time_us) * static_cast<double>(size - low.size) /
                           static_cast<double>(high.size - low.size);
}

class Score {
 public:
  void add(const Estimate& estimate, double truth) {
    errors_.push_back(std::abs(estimate.time_us / truth - 1));
    widths_.push_back(std::sqrt(estimate.high_us / estimate.low_us) - 1);
    covered_ += estimate.low_us <= truth && truth <= estimate.high_us ? 1 : 0;
  }

  /// Predicts each of `wanted` that `kept` lacks.
  void add(const std::vector<Knot>& kept, std::span<const Knot> wanted, bool inside) {
    if (kept.size() < 2) return;
    const Curve curve(kept);
    for (const Knot& truth : wanted) {
      const Estimate estimate = curve.at(truth.size);
      if (estimate.beyond_sizes == inside || std::ranges::count(kept, truth.size, &Knot::size) > 0) continue;
      add(estimate, truth.time_us);
      if (!estimate.below || !estimate.above) continue;
      chord_.push_back(std::abs(by_chord(*estimate.below, *estimate.above, truth.size) / truth.time_us - 1));
      line_.push_back(std::abs(by_global_line(kept, estimate, truth.size) / truth.time_us - 1));
    }
  }

  void print(std::string_view what) const {
    if (errors_.empty()) return;
    fmt::print("{:<32}{:>7}{:>15}{:>8.1f}%{:>8.1f}%{:>15}{:>15}\n", what, errors_.size(), text(errors_),
               100 * covered_ / static_cast<double>(errors_.size()), 100 * median(widths_), text(chord_),
               text(line_));
  }

 private:
  static std::string text(const std::vector<double>& errors) {
    return errors.empty()
               ? ""
               : fmt::format("{:.1f}% {:5.1f}%", 100 * median(errors), 100 * quantile(errors, 0.9));
  }

  std::vector<double> errors_;
  std::vector<double> widths_;
  std::vector<double> chord_;
  std::vector<double> line_;
  double covered_ = 0;
};

struct Scores {
  Score each;
  Score thinned;
  Score larger;
  Score between_ranks;
  Score more_ranks;
};

/// The first knot, the last, and between them one for each `factor` in size.
std::vector<Knot> thinned(const std::vector<Knot>& knots, double factor) {
  std::vector<Knot> kept{knots.front()};
  for (const Knot& knot : std::span(knots).subspan(1)) {
    const bool far = static_cast<double>(knot.size) >= factor * static_cast<double>(kept.back().size);
    if (far || &knot == &knots.back()) kept.push_back(knot);
  }
  return kept;
}

void leave_out_sizes(const std::vector<Knot>& knots, Scores& scores) {
  for (std::size_t at = 1; at + 1 < knots.size(); ++at) {
    std::vector<Knot> kept = knots;
    kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(at));
    scores.each.add(kept, {&knots[at], 1}, true);
  }
  const bool dense = thinned(knots, 2).size() * 2 < knots.size();
  scores.thinned.add(thinned(knots, dense ? 2 : 4), knots, true);
  for (std::vector<Knot> wanted = knots; !wanted.empty();) {
    std::vector<Knot> kept = wanted;
    std::erase_if(kept, [&](const Knot& knot) { return knot.size > wanted.back().size / 8; });
    scores.larger.add(kept, wanted, false);
    wanted = kept;
  }
}

void leave_out_ranks(const Measurements& table, const PriceKey& own, const Curve& curve, Scores& scores) {
  Measurements others;
  std::ranges::copy_if(table.series, std::back_inserter(others.series), [&own](const Series& series) {
    return std::tie(series.collective, series.type, series.tier, series.in_place) ==
               std::tie(own.collective, own.type, own.tier, own.in_place) &&
           series.ranks != own.ranks;
  });
  if (others.series.empty()) return;
  const auto [fewest, most] = std::ranges::minmax(others.series, {}, &Series::ranks);
  if (own.ranks < fewest.ranks) return;
  const PriceList prices(others);
  for (const Knot& truth : curve.knots()) {
    (own.ranks > most.ranks ? scores.more_ranks : scores.between_ranks)
        .add(prices.predict({own.collective, truth.size, own.ranks}).estimate, truth.time_us);
  }
}

}  // namespace
}  // namespace collsight::predict

int main(int argc, char** argv) try {
  using namespace collsight;
  if (argc < 2) throw Error("usage: predict_accuracy TABLE...");
  predict::Scores scores;
  std::size_t curves = 0;
  for (const char* path : std::span(argv + 1, argv + argc)) {
    const Measurements table = holds_cost_tables(path) ? read_cost_tables(path) : read_measurements(path);
    const predict::PriceList prices(table);
    for (const auto& [each, curve] : prices.curves()) {
      ++curves;
      predict::leave_out_sizes(curve.knots(), scores);
      predict::leave_out_ranks(table, each, curve, scores);
    }
  }
  fmt::print("{} curves. Errors are the median and the 90th percentile.\n", curves);
  fmt::print("{:<32}{:>7}{:>15}{:>9}{:>9}{:>15}{:>15}\n", "Left out", "rows", "predict", "covered", "+/-",
             "chord", "global line");
  scores.each.print("Each size in turn");
  scores.thinned.print("All but a coarser grid");
  scores.larger.print("Up to 8 times past the end");
  scores.between_ranks.print("A number of ranks, between");
  scores.more_ranks.print("The largest number of ranks");
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
