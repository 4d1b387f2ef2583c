// The details of findings in long runs, which are judged by their summaries and a window at a time.
#pragma once

#include <optional>
#include <vector>

#include "base/time_span.hpp"

namespace collsight {

enum class CostBasis : std::uint8_t {
  windows,
  summaries,  ///< Those add the time that no window has.
  scaled,     ///< From the windows to the whole run, whose pace was the same.
};

/// Where the windows of a long run showed a finding.
struct Sighting {
  Nanos from{};
  Nanos until{};
  std::size_t windows = 0;
  std::size_t of = 0;
  CostBasis cost{};
};

/// A spell in which the summaries show a slower pace than the job's usual one.
struct SlowerPace {
  Nanos run_time{};
  Nanos from{};  ///< All from here on, but for `spells`, is of the costliest.
  Nanos until{};
  Nanos lost{};
  std::size_t spells = 1;
  Nanos usual_from{};  ///< The time with which it is compared.
  Nanos usual_until{};
  double ratio = 0;  ///< How many times as long its calls took to come.
  bool is_pause = false;
  std::optional<bool> inside_collectives;  ///< On most ranks. Unknown where too few calls are timed.
  std::optional<Bytes> written_bytes;      ///< By the accused, if that looks like a checkpoint.
};

/// Ranks whose summaries have different checksums for the same collectives of a communicator.
struct DifferingCalls {
  std::uint32_t first = 0;  ///< The order of the first of them.
  std::uint32_t calls = 0;
  Nanos until{};
  std::vector<int> others;  ///< The majority. In a tie, all ranks.
};

}  // namespace collsight
