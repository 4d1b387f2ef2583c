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
  /// Groups that were captured into graphs, and whose replays will not be seen. One counts until its launch.
  std::atomic<int> unseen_captures{0};
};
inline constinit RecordingDetail detail;

struct RecordedComm;

struct ThisThread {
  struct Launch {
    RecordedComm* comm = nullptr;
    void* stream = nullptr;
    bool first = false;  ///< Of its group's kernels.
  };

  std::uint32_t id = 0;
  std::int32_t pid = 0;           ///< In which `id` was read.
  std::uint32_t marked_call = 0;  ///< The last call, if its stages are recorded.
  std::uint32_t group = 0;        ///< The id of its newest group of calls.
  std::uint32_t comms_in_group = 0;
  RecordedComm* last_called = nullptr;
  Launch launch;  ///< The one under way.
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

/// The finaliser of SplitMix64.
constexpr std::uint64_t hash_of(std::uint64_t comm_id, std::uint64_t number) {
  std::uint64_t hash = comm_id + number * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 30U) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ hash >> 27U) * 0x94d049bb133111eb;
  return hash ^ hash >> 31U;
}

/// The same on every rank. A hash, since every Nth would lock on to one collective of a training step.
inline bool is_sampled(std::uint64_t comm_id, std::uint64_t number) {
  const std::uint32_t sample = detail.sample.load(kRelaxed);
  return sample == 1 || hash_of(comm_id, number) % sample == 0;
}

inline bool at_least(format::Level level) { return detail.level.load(kRelaxed) >= level; }

}  // namespace collsight::nccl
