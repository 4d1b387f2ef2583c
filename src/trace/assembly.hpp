// Puts the writers of one run together: ranks, communicators, connections and one clock.
#pragma once

#include "trace/runs.hpp"

namespace collsight {

Trace assemble(RecordedRun run);

}  // namespace collsight
