// Shares CUPTI with a profiler that the job starts later, such as torch.profiler. CUPTI serves one client and
// does not say when another moves in, so that client's calls are routed through here: the probe leaves before
// the first of them, and learns when the other profiler has finished.
#pragma once

#include <atomic>
#include <set>

#include "probes/cupti/api.hpp"

namespace collsight::cupti {

/// What the other profiler has asked of CUPTI. The tracer's lock guards all but the atomics.
struct OtherProfiler {
  bool holds_cupti = false;
  bool is_known = false;  ///< If CUPTI has a subscriber, it is this other.
  bool has_stopped = false;
  std::set<ActivityKind> kinds;
  Timestamp* clock = nullptr;
  std::atomic<BufferRequested*> requested{nullptr};
  std::atomic<BufferCompleted*> completed{nullptr};
  std::atomic<int> buffers_out{0};

  /// Flushing its last buffers for it would not do: PyTorch takes having none out for having no records.
  [[nodiscard]] bool is_finished() const { return has_stopped && kinds.empty() && buffers_out <= 0; }

  /// Puts back the callbacks that it registered before the probe last took CUPTI.
  void restore(const Api& api) const;
};

/// Routes the calls of the libraries loaded since the last time. It waits for the loader's lock.
void watch_for_other_profilers(const Api& api);

}  // namespace collsight::cupti
