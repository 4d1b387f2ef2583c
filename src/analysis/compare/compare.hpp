// What changed between two sets of runs, beyond noise. docs/compare.md gives the method.
#pragma once

#include <span>

#include "analysis/compare/run.hpp"

namespace collsight::compare {

enum class Direction : std::uint8_t { same, slower, faster, unjudged };
std::string_view name(Direction outcome);

/// One side's result at one size.
struct SideResult {
  double time_us = 0;
  std::size_t runs = 0;
  std::size_t samples = 0;
  std::uint64_t wrong = 0;
  std::string choice;  ///< The algorithm, protocol and channels, as far as they are known.
};

struct Change {
  Bytes size = 0;  ///< 0 if unknown.
  SideResult before;
  SideResult after;
  /// The ratio, up or down, that noise could give this size alone. None if the noise is unknown.
  std::optional<double> noise;
  Direction outcome =
      Direction::unjudged;  ///< It can differ from `same` within the noise, along with its neighbours.

  [[nodiscard]] double ratio() const { return after.time_us / before.time_us; }
  /// Whether it is slower by more than `share`: beyond noise, or as it stands where the noise is unknown.
  [[nodiscard]] bool regressed(double share) const {
    return outcome != Direction::same && ratio() > (1 + share) * (1 + 1e-9);
  }
};

/// One collective under one configuration.
struct ComparedCurve {
  Collective collective = Collective::unknown;
  std::string variant;  ///< What sets it apart from the collective's other curves: "in place, 8 ranks".
  std::vector<Change> changes;  ///< By size.
  std::optional<double> noise;  ///< As a change's, for a shift of all its sizes.
};

/// Neighbouring sizes that changed the same way.
struct Stretch {
  const ComparedCurve* curve = nullptr;
  std::span<const Change> changes;
  double ratio = 1;  ///< Their median.
};

/// A side that lacks the setting has none.
struct Difference {
  std::string name;
  std::optional<std::string> before;
  std::optional<std::string> after;
};

struct Comparison {
  std::vector<ComparedCurve> curves;
  std::vector<Difference> differences;
  std::size_t only_before = 0;  ///< Cases with nothing to compare to.
  std::size_t only_after = 0;
  /// What is wrong with the second side whatever its times, each to follow its name: "has wrong data in 1
  /// case".
  std::vector<std::string> faults;

  [[nodiscard]] std::size_t count(Direction outcome) const;
  /// The largest change first.
  [[nodiscard]] std::vector<Stretch> stretches(Direction outcome) const;
  [[nodiscard]] std::size_t regressions(double share) const;
};

/// Two runs of one program on one machine differ by a few percent, and no single run shows by how many.
constexpr double kLeastChange = 0.05;

/// `least_change` is the share below which nothing counts as a change.
Comparison compare(std::span<const ComparedRun> before, std::span<const ComparedRun> after,
                   double least_change = kLeastChange);

}  // namespace collsight::compare
