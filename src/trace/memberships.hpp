// Sorts one writer's ops and transfers into its communicators, and gives them their times.
#pragma once

#include "trace/tick_clock.hpp"
#include "trace/writer_trace.hpp"

namespace collsight {

void add_memberships(std::span<const StatedFact> facts, const WriterLog& log, TickClock& clock,
                     WriterTrace& writer);

}  // namespace collsight
