// The library's entry points: two that CUDA's injection calls, and VTimeline's two.
#include "probes/cupti/nvtx.hpp"
#include "probes/cupti/tracer.hpp"
#include "probes/cupti/warning.hpp"

using collsight::cupti::succeeds;
using collsight::cupti::tracer;

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming): CUDA's names.

/// Always reports success, since the job is to go on either way.
extern "C" int InitializeInjection() {
  succeeds([] { tracer().inject(); });
  return 1;
}

/// On 0, NVTX turns its calls into no-ops.
extern "C" int InitializeInjectionNvtx2(collsight::cupti::nvtx::TableGetter* table) {
  bool attached = false;
  succeeds([&] { attached = tracer().open_recording() && collsight::cupti::nvtx::attach(table); });
  return attached ? 1 : 0;
}

// NOLINTEND(readability-identifier-naming)

extern "C" int enable_vtimeline() {
  return succeeds([] { tracer().start_log(); }) ? 0 : 1;
}

extern "C" int disable_vtimeline() {
  succeeds([] { tracer().stop_log(); });
  return 0;
}

#pragma GCC visibility pop
