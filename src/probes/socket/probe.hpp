// The socket probe's state, and the slow paths: what happens once for a process, thread or connection.
// Each function here leaves `errno` alone and is no cancellation point.
#pragma once

#include <atomic>
#include <cstdint>

#include "probes/format/records.hpp"
#include "probes/socket/thread_counters.hpp"

namespace collsight::socket_probe {

enum class Running : std::uint8_t {
  job,
  counting,  ///< A call that arrives now comes from a signal handler.
  probe,     ///< A slow path, or a thread that the probe started: its calls are not the job's.
};

struct SocketThread {
  ThreadCounters* counters = nullptr;
  int rank = -1;  ///< From `collsight_socket_rank`.
  std::atomic<Running> running{Running::job};
};

/// The initial-exec model never allocates, which the default one may do on a thread's first access.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local SocketThread self;

inline constinit std::atomic<bool> is_recording{false};
inline constinit std::atomic<bool> records_moves{false};
inline constinit std::atomic<const Delay*> current_delay{nullptr};

/// The calling thread's sums for a descriptor that is new to it, or null if the call is not to be counted.
/// The first TCP socket starts the recording.
SocketTotals* bind_counters(int descriptor, format::SocketCall call, const void* caller) noexcept;

/// Whether `code` lies in NCCL's library, under any file name, or in one of its network plugins.
bool is_in_nccl(const void* code);

/// Gives the calling thread its counters. Safe in a signal handler.
bool claim_counters() noexcept;

/// Sleeps if `delay` applies to a call that moved `bytes`, and says whether it did.
bool apply_delay(const Delay& delay, SocketTotals& counts, std::uint64_t bytes) noexcept;

/// False, after a warning, if `text` is not understood.
bool change_delay(const char* text) noexcept;

/// See `TotalsFunction`.
std::size_t read_totals(ThreadTotals* threads, std::size_t room) noexcept;

}  // namespace collsight::socket_probe
