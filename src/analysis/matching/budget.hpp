// Splits the time in collectives into parts that add up.
#pragma once

#include <array>
#include <optional>

#include "analysis/matching/matches.hpp"

namespace collsight {

/// Where the time in collectives went, as the mean over ranks. The parts add up to `total`. A part that the
/// recording's level cannot show is empty, and its time is in `remainder`.
struct Budget {
  Nanos total{};
  Nanos waiting{};  ///< For the last rank to arrive.
  std::optional<Nanos> launch;
  std::optional<Nanos> gpu;
  std::optional<Nanos> proxy;
  std::optional<Nanos> wire;
  Nanos remainder{};
};

/// Each part under its name in the outputs.
inline std::array<std::pair<std::string_view, std::optional<Nanos>>, 6> parts_of(const Budget& budget) {
  return {{{"waiting", budget.waiting},
           {"launch", budget.launch},
           {"gpu", budget.gpu},
           {"proxy", budget.proxy},
           {"wire", budget.wire},
           {"remainder", budget.remainder}}};
}

struct CollectiveSummary {
  std::uint64_t comm = 0;
  Collective function{};
  std::uint32_t seq = 0;
  std::optional<Bytes> size;
  Algorithm algorithm{};
  Protocol protocol{};
  int last_rank = 0;
  Nanos last_arrival{};
  Budget budget;
};

/// The mean over its ranks. `match` must be timed.
Budget budget_of(const Trace& trace, const Match& match);

CollectiveSummary summarise(const Match& match, const Budget& budget);

/// Adds `weight` times `part`.
void add_to(Budget& sum, const Budget& part, double weight = 1);

}  // namespace collsight
