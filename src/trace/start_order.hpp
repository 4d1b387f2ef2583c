// Puts runs in the order in which they began, also where a wall clock was set back between them.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "probes/format/fields.hpp"

namespace collsight {

/// The process's monotonic clock, if its name holds a boot's id. Without one, a reboot could set it back.
std::optional<std::string> boot_of(const format::Fields& process);

/// What tells when a run began.
struct RunStart {
  std::string job;
  std::optional<int> restarts;  ///< Only where all its processes have the same count.
  Nanos wall{};
  std::map<std::string, Nanos> by_boot;  ///< On the monotonic clock of each.
};

/// Places in `starts`. Two runs that share a boot go by its clock. Other runs of one job go by their counts
/// of restarts, if each has a count of its own. The wall clock decides the rest, and then the later place.
std::vector<std::size_t> newest_first_order(std::span<const RunStart> starts);

/// `starts` are those of `runs`.
template <class Run>
void sort_newest_first(std::vector<Run>& runs, std::span<const RunStart> starts) {
  std::vector<Run> sorted;
  sorted.reserve(runs.size());
  for (const std::size_t at : newest_first_order(starts)) sorted.push_back(std::move(runs[at]));
  runs = std::move(sorted);
}

}  // namespace collsight
