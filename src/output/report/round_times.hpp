// How long a communicator's collectives took, in terms that need no common clock.
#pragma once

#include <compare>
#include <map>
#include <vector>

#include "trace/trace.hpp"

namespace collsight::page {

/// Collectives of one shape should take the same time.
struct Shape {
  Collective function = Collective::unknown;
  DataType type = DataType::unknown;
  std::uint64_t count = 0;

  auto operator<=>(const Shape&) const = default;
};

inline Shape shape_of(const Op& op) { return {op.function, op.type, op.count}; }

struct RoundTime {
  std::uint64_t position = 0;
  Nanos shortest{};  ///< Over the ranks. Where the collective synchronises, this one holds no waiting.
  Nanos mean{};
};

/// The collectives that every recorded rank timed, each shape's in order.
std::map<Shape, std::vector<RoundTime>> round_times(const Communicator& comm);

}  // namespace collsight::page
