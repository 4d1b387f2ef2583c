// Decides when CUPTI traces for the probe: while the recording or VTimeline's log wants it, and no other tool
// has it.
#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <vector>

#include "probes/cupti/api.hpp"
#include "probes/cupti/buffers.hpp"
#include "probes/cupti/drain.hpp"
#include "probes/cupti/other_profiler.hpp"
#include "probes/writer/background.hpp"

namespace collsight::cupti {

class Tracer {
 public:
  /// Recursive, because CUPTI may initialise the driver, which then calls `InitializeInjection`.
  std::recursive_mutex control;
  OtherProfiler other;

  /// Starts the recording, if that is still to do, and says whether there is one.
  bool open_recording();

  /// Traces into the recording until the process ends. Throws if it cannot.
  void inject();

  /// Throws if it cannot.
  void start_log();
  void stop_log();

  /// Hands CUPTI to the other profiler, for at least as long as the lock is held.
  std::unique_lock<std::recursive_mutex> hand_over_cupti() noexcept;

 private:
  friend void buffer_completed(void*, std::uint32_t, std::uint8_t*, std::size_t, std::size_t);

  const Api& api();
  void start();
  void stop();
  void claim_cupti();
  void flush(Flush how);
  void report_losses();
  void finish_at_exit();
  std::chrono::nanoseconds pass(bool last);

  std::optional<Api> api_;
  Buffers buffers_;
  Drain drain_;
  record::Wakeup wakeup_;
  std::optional<record::Background> drainer_;
  std::optional<bool> has_recording_;
  bool injected_ = false;
  bool tracing_ = false;
  bool exiting_ = false;
  bool drainer_stopped_ = false;
  std::optional<bool> exit_handler_knows_recording_;  ///< Empty until there is a handler.
  std::vector<ActivityKind> kinds_;                   ///< Those enabled.
  std::chrono::steady_clock::time_point next_flush_;
  std::chrono::seconds longest_stall_{};
};

/// Never destroyed, since CUPTI calls back during exit. A forked child gets a new one.
Tracer& tracer();

/// CUPTI's callback for every client's full buffers: each goes to the client that lent it.
void buffer_completed(void* context, std::uint32_t stream, std::uint8_t* buffer, std::size_t bytes,
                      std::size_t valid_bytes);

}  // namespace collsight::cupti
