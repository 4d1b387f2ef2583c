// What changed between two sets of runs, beyond noise. noise.hpp and windows.hpp have the method.
#pragma once

#include <array>
#include <filesystem>
#include <set>
#include <span>
#include <variant>

#include "analysis/compare/jobs.hpp"
#include "model/cause.hpp"
#include "model/details/gates.hpp"
#include "model/measurements.hpp"
#include "trace/evidence.hpp"

namespace collsight::compare {

/// What is wrong with a side, whatever its times.
struct SideFault {
  enum class Code : std::uint8_t { wrong_data, run_failed, check_failed, cut_short, hung, late_host };
  Code code{};
  std::size_t cases = 0;
  std::string place;  ///< With `failure`, of a run that failed, as its log has them. Or a host.
  std::string failure;
};

/// One source's times and settings, in the form in which any two can be compared.
struct ComparedRun {
  /// Series with different `run` numbers count as runs of their own, but for the cycles of one `bench`.
  Measurements measurements;
  std::vector<std::string> hosts_of_runs;  ///< By `run`, where those are several logs.
  /// Those that a check's own verdict names as slow, and why.
  std::set<std::pair<std::string, Cause>> accused_hosts;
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
  std::size_t runs = 0;  ///< A check is one, with all its passes.
  std::size_t passes = 0;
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
  double sure = 1;  ///< The ratio that is beyond noise: its own, or no more than its neighbours' too.
  double most = 1;  ///< The largest ratio that the noise does not rule out, if that is known.

  [[nodiscard]] double ratio() const { return after.time_us / before.time_us; }
  /// Whether it is slower by more than `share`: beyond noise, or as it stands where the noise is unknown.
  [[nodiscard]] bool regressed(double share) const {
    return (noise ? sure : ratio()) > (1 + share) * (1 + 1e-9);
  }
};

/// One collective under one configuration.
struct ComparedCurve {
  Collective collective = Collective::unknown;
  CurveVariant variant;         ///< What sets it apart from the collective's other curves.
  std::vector<Change> changes;  ///< By size.
  std::optional<double> noise;  ///< As a change's, for a shift of all its sizes.
  double most = 1;              ///< The same.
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

enum class GateResult : std::uint8_t { passed, failed, cannot_tell };
std::string_view name(GateResult result);

struct Comparison {
  std::optional<JobChange> job;  ///< Where every run has a loop. Then it decides, and not the curves.
  std::vector<ComparedCurve> curves;
  std::vector<SlowerHost> slower_hosts;  ///< Of the second side, the slowest first.
  GateDoubt doubt;
  std::vector<Difference> differences;
  std::size_t only_before = 0;  ///< Cases with nothing to compare to.
  std::size_t only_after = 0;
  std::vector<SideFault> faults;    ///< Of the second side.
  std::optional<double> threshold;  ///< The share by which a case may be slower, if there is a bound.

  [[nodiscard]] std::size_t count(Direction outcome) const;
  /// The largest change first.
  [[nodiscard]] std::vector<Stretch> stretches(Direction outcome) const;
  [[nodiscard]] std::size_t regressions(double share) const;
  /// Those over the threshold.
  [[nodiscard]] std::vector<SlowerHost> failed_hosts() const;
  /// Whether the noise could hide a slowing beyond the threshold, or beyond `kUsualThreshold` without one.
  [[nodiscard]] bool in_doubt() const;
  /// None without a threshold.
  [[nodiscard]] std::optional<GateResult> gate() const;
  [[nodiscard]] bool failed() const { return gate() == GateResult::failed; }
};

/// Two runs of one program on one machine differ by a few percent, and no single run shows by how many.
constexpr double kLeastChange = 0.05;

/// With no threshold, two sides are only called the same if this much is ruled out.
constexpr double kUsualThreshold = 0.1;

/// Both are shares.
struct ChangeLimits {
  std::optional<double> threshold;
  /// Below it nothing counts as a change. By default it is no more than the threshold.
  std::optional<double> least_change;
};

Comparison compare(std::span<const ComparedRun> before, std::span<const ComparedRun> after,
                   const ChangeLimits& limits = {});

/// Throws if the sides have no case in common.
Comparison compare_sides(const ComparedSides& sides, const ChangeLimits& limits);

}  // namespace collsight::compare
