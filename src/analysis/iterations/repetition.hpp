// Finds a job's loop in the order of one rank's calls. Layers repeat within an iteration, and iterations
// repeat between evaluations, so the work is to choose among loops within loops.
#pragma once

#include <span>
#include <vector>

#include "base/units.hpp"

namespace collsight {

struct CallSymbol {
  std::uint64_t kind = 0;  ///< The same for calls that differ only in size.
  std::uint64_t size = 0;
  Nanos time{};
  Nanos pause{};       ///< Since the rank's earlier calls ended.
  bool small = false;  ///< A scalar or so: a loss, a norm, a barrier.
  bool reduces = false;
  bool is_message = false;
  bool caught_up = false;  ///< The CPU called it only after all earlier ones had ended.
};

/// Where each iteration begins among `calls`, and then where the last one ends. Empty if there is no loop.
/// The calls cannot show at which of them a turn begins: `ends_whole` says that the last turn was finished,
/// and otherwise the first is taken to be whole.
std::vector<std::size_t> find_turns(std::span<const CallSymbol> calls, bool ends_whole);

}  // namespace collsight
