// The plugin that NCCL loads from this program. It hands the events of one communicator to one contender at
// a time, so that all are timed on the same sockets, threads and buffers. Its own few nanoseconds count
// against the contenders.
#pragma once

#include <optional>

#include "contender.hpp"

namespace collsight::benchmark::switchboard {

/// Once every rank has its communicator. Gives the contender's line.
std::size_t connect(const Contender& contender);
std::vector<void*> contexts_of(std::size_t line);

/// While no rank is in a call. With no line, NCCL raises no events. Whether it raises kernel events.
bool choose(std::optional<std::size_t> line);

/// Of the first collective that raised an event.
int channels();

}  // namespace collsight::benchmark::switchboard
