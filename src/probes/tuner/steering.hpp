// A live search's hold on the plugin. In a user's job it is never taken, and costs one load of a flag.
#pragma once

#include <atomic>

#include "probes/tuner/entry.hpp"

namespace collsight::tuner {

inline constinit std::atomic<bool> steered{false};

void steer(rules::Choice choice, std::uint64_t turn);
void last_asked(Asked* asked);

/// Keeps NCCL's question for `last_asked`, and gives the choice of `steer`.
rules::Choice steered_choice(const Asked& asked);

}  // namespace collsight::tuner
