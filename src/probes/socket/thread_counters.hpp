// Each thread's running totals. The thread adds to them with plain stores, and whoever holds the probe's lock
// turns what is new into records, so a thread that is stuck or idle is still reported.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "probes/format/records.hpp"
#include "probes/socket/descriptors.hpp"
#include "probes/socket/totals.hpp"

namespace collsight::socket_probe {

struct Delay;

/// A number that one thread writes and others read.
class Published {
 public:
  [[nodiscard]] std::uint64_t get() const { return value_.load(std::memory_order_acquire); }
  void set(std::uint64_t value) { value_.store(value, std::memory_order_release); }
  void add(std::uint64_t amount) { set(value_.load(std::memory_order_relaxed) + amount); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

struct CallResult {
  std::uint64_t bytes = 0;
  bool would_block = false;
  bool delayed = false;
};

/// What one thread has found out about a connection, for the `peer=` of one delay.
struct PeerSearch {
  const Delay* delay = nullptr;
  bool found = false;
  std::int64_t next_ns = 0;
  std::int64_t interval_ns = 0;
};

/// One thread's calls of one kind on one descriptor.
struct SocketTotals {
  // The thread changes these under the probe's lock.
  int descriptor = 0;
  format::SocketCall call{};
  Stamp stamp = kUnknown;
  int rank = 0;
  std::uint32_t fact = 0;
  SocketTotals* next = nullptr;

  Published version;  ///< Odd while the totals change.
  Published calls, would_block, delayed_calls, bytes, busy_ticks, moving_ticks, first_ticks, last_ticks;

  Published reported_calls;
  format::SocketUseRecord reported{};  ///< The totals that records already hold.
  PeerSearch peer;
};

class ThreadCounters {
 public:
  /// Counters for the calling thread, or null if too many threads have some. Safe in a signal handler.
  static ThreadCounters* claim();
  void release();

  /// Includes free ones, which have nothing to report.
  static std::span<ThreadCounters> all();
  static void forget_all_after_fork();

  [[nodiscard]] SocketTotals* find(int descriptor, format::SocketCall call) const {
    SocketTotals* counts = buckets_[static_cast<unsigned>(descriptor) % kBuckets];
    while (counts != nullptr && (counts->descriptor != descriptor || counts->call != call))
      counts = counts->next;
    return counts;
  }
  SocketTotals& add(int descriptor, format::SocketCall call);

  /// For poll, epoll_wait, ioctl and sleep on no single connection.
  SocketTotals& wait_counters(format::SocketCall call) {
    return waits_[static_cast<unsigned>(call) - kFirstWait];
  }

  void begin(const SocketTotals& counts, std::uint64_t began) {
    waiting_since_.set(began);
    waiting_in_.store(&counts, std::memory_order_release);
  }

  void end(SocketTotals& counts, std::uint64_t began, std::uint64_t ended, CallResult outcome) {
    // A thread that moved to another CPU can read a counter that is a few ticks behind.
    const std::uint64_t took = ended > began ? ended - began : 0;
    counts.version.add(1);
    waiting_in_.store(nullptr, std::memory_order_release);
    if (counts.calls.get() == counts.reported_calls.get()) counts.first_ticks.set(began);
    counts.last_ticks.set(ended);
    counts.calls.add(1);
    counts.busy_ticks.add(took);
    if (outcome.would_block) counts.would_block.add(1);
    if (outcome.delayed) counts.delayed_calls.add(1);
    if (outcome.bytes > 0) {
      counts.bytes.add(outcome.bytes);
      counts.moving_ticks.add(took);
    }
    counts.version.add(1);
  }

  /// Adds to `uses` what is new. A call that began before `blocked_before` and has not returned is reported
  /// as far as it has got.
  void report(std::uint64_t blocked_before, std::vector<format::SocketUseRecord>& uses);
  void report(SocketTotals& counts, std::uint64_t blocked_before, std::vector<format::SocketUseRecord>& uses);

  /// Empty if the counters are free, or their thread has used no connection.
  [[nodiscard]] std::optional<ThreadTotals> totals() const;

 private:
  static constexpr unsigned kBuckets = 128;
  static constexpr auto kFirstWait = static_cast<unsigned>(format::SocketCall::poll);
  static constexpr auto kLastWait = static_cast<unsigned>(format::SocketCall::sleep);

  enum class Use : std::uint8_t { free, claimed, ready };

  std::atomic<Use> use_{Use::free};
  std::uint32_t thread_ = 0;
  std::atomic<const SocketTotals*> waiting_in_{nullptr};
  Published waiting_since_;
  std::array<SocketTotals*, kBuckets> buckets_{};
  std::array<SocketTotals, kLastWait - kFirstWait + 1> waits_{};
};

}  // namespace collsight::socket_probe
