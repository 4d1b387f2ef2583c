// A trace in Perfetto's own format: a process for each rank. docs/export.md lists the tracks and flows.
#pragma once

#include "output/export/table.hpp"

namespace collsight {

void write_perfetto(const Trace& trace, const TextSink& sink);

}  // namespace collsight
