// Finds which of two ranks' kernels are the same collectives, where nothing numbers them. Each rank's profile
// begins at a moment of its own, but ranks leave a collective together: under the right shift, the ends are
// always the same time apart, whatever the clocks say.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "trace/trace.hpp"

namespace collsight::imports {

/// `other[i]` is `first[i + shift]`. Empty if no shift makes them the same calls with ends that keep in step.
/// Both are by time. A send counts as the same call as a receive.
std::optional<std::ptrdiff_t> line_up(std::span<const Op> first, std::span<const Op> other);

}  // namespace collsight::imports
