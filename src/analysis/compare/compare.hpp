// What changed between two sets of runs, beyond noise. docs/compare.md gives the method.
#pragma once

#include <array>
#include <filesystem>
#include <span>
#include <variant>

#include "analysis/compare/jobs.hpp"
#include "model/measurements.hpp"
#include "trace/evidence.hpp"

namespace collsight::compare {

/// What is wrong with a side, whatever its times.
struct SideFault {
  enum class Code : std::uint8_t { wrong_data, run_failed, check_failed, cut_short, hung };
  Code code{};
  std::size_t cases = 0;
  std::string place;  ///< With `failure`, of a run that failed, as its log has them.
  std::string failure;
};

/// One source's times and settings, in the form in which any two can be compared.
struct ComparedRun {
  Measurements measurements;  ///< Series with different `run` numbers count as runs of their own.
  /// Of a recording: its collectives with the wait for late ranks, which no benchmark has.
  std::vector<Series> with_waiting;
  std::optional<JobTimes> job;
  std::vector<SideFault> faults;  ///< Beyond its counts of wrong elements.
  bool cut_short = false;
  std::vector<ImportNote> notes;
  std::vector<Note> warnings;  ///< Of reading a recording.
};

/// `evidence` is what was read with it, if it was imported.
ComparedRun run_of(Measurements measurements, const Evidence& evidence);

struct ComparedSide {
  std::filesystem::path path;
  std::vector<std::string> unread;  ///< The names of what else a folder of repeats holds.
  std::vector<ComparedRun> runs;    ///< One from each source.
};

using ComparedSides = std::array<ComparedSide, 2>;

/// A folder of repeats has its run folders, recordings and measurements as sources. Any other path is one.
ComparedSide read_side(const std::filesystem::path& path, const ImportChoices& choices);

std::string_view name(Direction outcome);

/// What can tell two series of one collective and size apart. As it is made, it says nothing.
struct CurveVariant {
  bool with_waiting = false;
  std::optional<bool> in_place;
  int ranks = 0;
  DataType type = DataType::unknown;
  Reduction reduction = Reduction::unknown;
  std::optional<int> root;
  std::optional<int> tier;
  std::vector<int> members;
  UsedChoice forced;
  Timing timing = Timing::unknown;

  bool operator==(const CurveVariant&) const = default;
};

/// One side's result at one size.
struct SideResult {
  double time_us = 0;
  std::size_t runs = 0;
  std::size_t samples = 0;
  std::uint64_t wrong = 0;
  UsedChoice choice;
};

struct Change {
  Bytes size = 0;  ///< 0 if unknown.
  SideResult before;
  SideResult after;
  /// The ratio, up or down, that noise could give this size alone. None if the noise is unknown.
  std::optional<double> noise;
  /// It can differ from `same` within the noise, along with its neighbours.
  Direction outcome = Direction::unjudged;

  [[nodiscard]] double ratio() const { return after.time_us / before.time_us; }
  /// Whether it is slower by more than `share`: beyond noise, or as it stands where the noise is unknown.
  [[nodiscard]] bool regressed(double share) const {
    return outcome != Direction::same && ratio() > (1 + share) * (1 + 1e-9);
  }
};

/// One collective under one configuration.
struct ComparedCurve {
  Collective collective = Collective::unknown;
  CurveVariant variant;         ///< What sets it apart from the collective's other curves.
  std::vector<Change> changes;  ///< By size.
  std::optional<double> noise;  ///< As a change's, for a shift of all its sizes.
};

/// Neighbouring sizes that changed the same way.
struct Stretch {
  const ComparedCurve* curve = nullptr;
  std::span<const Change> changes;
  double ratio = 1;  ///< Their median.
};

/// A setting's value, or the one trait that all of a side's series share.
using SideSetting = std::variant<std::string, CurveVariant>;

/// A side that lacks the setting has none.
struct Difference {
  std::string name;
  std::optional<SideSetting> before;
  std::optional<SideSetting> after;
};

struct Comparison {
  std::optional<JobChange> job;  ///< Where every run has a loop. Then it decides, and not the curves.
  std::vector<ComparedCurve> curves;
  std::vector<Difference> differences;
  std::size_t only_before = 0;  ///< Cases with nothing to compare to.
  std::size_t only_after = 0;
  std::vector<SideFault> faults;    ///< Of the second side.
  std::optional<double> threshold;  ///< The share by which a case may be slower, if there is a bound.

  [[nodiscard]] std::size_t count(Direction outcome) const;
  /// The largest change first.
  [[nodiscard]] std::vector<Stretch> stretches(Direction outcome) const;
  [[nodiscard]] std::size_t regressions(double share) const;
  [[nodiscard]] bool failed() const;
};

/// Two runs of one program on one machine differ by a few percent, and no single run shows by how many.
constexpr double kLeastChange = 0.05;

/// `least_change` is the share below which nothing counts as a change.
Comparison compare(std::span<const ComparedRun> before, std::span<const ComparedRun> after,
                   double least_change = kLeastChange);

/// By default `least_change` is no more than `threshold`. Throws if the sides have no case in common.
Comparison compare_sides(const ComparedSides& sides, std::optional<double> least_change,
                         std::optional<double> threshold);

}  // namespace collsight::compare
