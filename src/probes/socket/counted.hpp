// The hot path: makes one of the job's calls and adds it to the thread's totals, with no lock, allocation or
// further system call. Nothing here may need unwinding, since a cancelled thread leaves from inside `make`.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cerrno>

#include "probes/socket/probe.hpp"
#include "probes/writer/writer.hpp"

namespace collsight::socket_probe {

inline bool is_jobs_call() {
  const Running running = self.running.load(std::memory_order_relaxed);
  if (running == Running::counting) [[unlikely]]
    record::count_dropped(1);
  return running == Running::job;
}

/// Null unless the job is calling on a TCP socket.
inline SocketTotals* connection_counters(int descriptor, format::SocketCall call, const void* caller) {
  const Stamp stamp = stamp_of(descriptor);
  if (stamp == kNotTcp || !is_jobs_call()) return nullptr;
  SocketTotals* counts = self.counters != nullptr ? self.counters->find(descriptor, call) : nullptr;
  if (counts != nullptr && counts->stamp == stamp && counts->rank == self.rank && stamp != kUnknown)
      [[likely]]
    return counts;
  return bind_counters(descriptor, call, caller);
}

/// Null unless the job is calling while it is recorded.
inline SocketTotals* wait_counters(format::SocketCall call) {
  if (!is_recording.load(std::memory_order_relaxed) || !is_jobs_call()) return nullptr;
  if (self.counters == nullptr && !claim_counters()) return nullptr;
  return &self.counters->wait_counters(call);
}

/// `judge` turns the result of `make` into an `CallResult`.
template <class Make, class Judge>
[[gnu::always_inline]] inline auto counted(SocketTotals* counts, Make make, Judge judge) {
  if (counts == nullptr) return make();
  ThreadCounters& counters = *self.counters;
  const std::uint64_t began = record::ticks();
  counters.begin(*counts, began);
  const auto result = make();
  CallResult outcome = judge(result);
  if (const Delay* delay = current_delay.load(std::memory_order_acquire);
      delay != nullptr && outcome.bytes > 0) {
    outcome.delayed = apply_delay(*delay, *counts, outcome.bytes);
  }
  const std::uint64_t ended = record::ticks();

  self.running.store(Running::counting, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  counters.end(*counts, began, ended, outcome);
  if (outcome.bytes > 0 && records_moves.load(std::memory_order_relaxed)) {
    const int error = errno;
    record::append(format::SocketMoveRecord{.connection = counts->fact,
                                            .sends = counts->call == format::SocketCall::send,
                                            .bytes = static_cast<std::uint32_t>(outcome.bytes),
                                            .began_ticks = began},
                   ended);
    errno = error;
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  self.running.store(Running::job, std::memory_order_relaxed);
  return result;
}

inline CallResult moved_nothing(ssize_t result) { return {.would_block = result < 0 && errno == EAGAIN}; }

}  // namespace collsight::socket_probe
