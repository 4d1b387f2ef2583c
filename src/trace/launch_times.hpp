// Gives ops the times of the stamps around their launches.
#pragma once

#include "trace/writer_trace.hpp"

namespace collsight {

/// A launch's messages run side by side, and each gets its whole time. Its collectives run in turn, and
/// stamps cannot part them: the first gets the whole time, and the others none. Stamps replace the times of
/// NCCL's channels.
void add_launch_times(const WriterLog& log, TickClock& clock, WriterTrace& writer);

}  // namespace collsight
