// What callbacks consult: how much to record, and which thread they are on.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "probes/format/level.hpp"
#include "probes/writer/cursor.hpp"

namespace collsight::nccl {

constexpr auto kRelaxed = std::memory_order_relaxed;

struct RecordingDetail {
  std::atomic<format::Level> level{format::Level::ops};
  std::atomic<std::uint32_t> sample{1};  ///< One collective in this many gets more than its call and op.
  std::atomic<std::int32_t> pid{0};
};
inline constinit RecordingDetail detail;

struct ThisThread {
  std::uint32_t id = 0;
  std::int32_t pid = 0;           ///< In which `id` was read.
  std::uint32_t marked_call = 0;  ///< The last call, if its stages are recorded.
  /// By transfer: the step that last began to wait for credit. NCCL repeats that state on every poll.
  std::array<std::uint64_t, 64> awaiting_credit{};
};
inline constinit thread_local ThisThread this_thread;

inline void note_thread(std::atomic<std::uint32_t>& role, ThisThread& thread) {
  const std::int32_t pid = detail.pid.load(kRelaxed);
  if (thread.pid != pid) [[unlikely]] {
    thread.pid = pid;
    thread.id = record::thread_id();
  }
  if (role.load(kRelaxed) != thread.id) role.store(thread.id, kRelaxed);
}

inline bool at_least(format::Level level) { return detail.level.load(kRelaxed) >= level; }

}  // namespace collsight::nccl
