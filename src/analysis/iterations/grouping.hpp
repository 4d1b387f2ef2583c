// The calls that repeat may be less than an iteration: a micro-batch, or one of several like layers.
#pragma once

#include "analysis/iterations/repetition.hpp"

namespace collsight {

/// Leaves those of `turns` at which an iteration begins. With `like_calls`, each turn is one call or
/// exchange.
std::vector<std::size_t> grouped_turns(std::span<const CallSymbol> calls, std::vector<std::size_t> turns,
                                       bool like_calls);

}  // namespace collsight
