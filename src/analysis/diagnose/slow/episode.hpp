// Decides whether one suspect's delays are a fault or the noise that all its peers have too.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/units.hpp"

namespace collsight {

/// Less than this share of a run is not worth anyone's time.
constexpr double kLeastRunShare = 0.02;
/// The chance of naming an innocent suspect, among all of them.
constexpr double kFalseAlarmChance = 1e-3;

/// Longer than a scheduler keeps a ready thread waiting, so a few such delays already mean something.
constexpr Nanos kLongDelay = std::chrono::milliseconds{20};
constexpr std::size_t kFewestLongDelays = 4;
/// One delay of this length means as much as a few long ones. Either counts from this share of the run on.
constexpr Nanos kStall = std::chrono::milliseconds{500};
constexpr double kLeastStallShare = 0.1;

/// A delay put down to a suspect.
struct Charge {
  Nanos time{};  ///< When it began.
  Nanos amount{};
  bool early = false;  ///< Among the first few collectives of its kind, where a job may still be warming up.
  int stands_for = 1;  ///< Under sampling, how many collectives it is one of.
  std::uint32_t launch = 0;  ///< Of a late rank: which of its launches it delayed.

  [[nodiscard]] Nanos end() const { return time + amount; }
  [[nodiscard]] Nanos weight() const { return stands_for * amount; }
};

/// When a suspect was at fault. There may be pauses in it.
struct Episode {
  Nanos since{};
  Nanos until{};
  Nanos total{};
  Nanos typical{};  ///< Half of the total comes from charges at least this large.
  std::size_t count = 0;
  /// The part of the total in a pause or two, such as a checkpoint. It does not make the short delays matter.
  Nanos lone{};
};

/// Half of their total comes from those at least this large.
Nanos weighted_median(std::vector<Nanos> amounts);

/// Where charges, which are by time, come thick. Empty if there are none.
std::optional<Episode> find_episode(std::span<const Charge> charges);

/// The episode of one of `suspects`, if it matters in a run of `run_time` and is beyond chance.
std::optional<Episode> significant_episode(std::span<const std::vector<Charge>> suspects, std::size_t suspect,
                                           Nanos run_time);

}  // namespace collsight
