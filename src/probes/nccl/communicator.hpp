// What the probe keeps for each communicator, and the table in which callbacks find it without a lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "probes/format/fields.hpp"
#include "probes/nccl/handle.hpp"
#include "probes/nccl/interface.hpp"
#include "probes/nccl/launches.hpp"
#include "probes/nccl/names.hpp"
#include "probes/nccl/stale_channels.hpp"

namespace collsight::nccl {

class Subscription;

struct RecordedComm {
  // Set before NCCL has the context. Before version 4, `told` is completed by the first collective.
  InitArguments told;
  std::string name;
  format::Fields fact;
  std::uint32_t fact_id = 0;
  Subscription* subscription = nullptr;
  void* next_context = nullptr;  ///< The next plugin's.
  bool passed_on = false;

  /// Of the calling thread.
  NameDecoder called_function;
  Launches launches;

  /// Of the thread that enqueues, of which NCCL has one at a time.
  struct Enqueued {
    std::uint32_t collectives = 0;
    std::vector<std::array<std::uint32_t, 2>> messages;  ///< By peer: sent and received.
    NameDecoder function, data_type, algorithm, protocol;
  } enqueued;

  // Shared between threads.
  std::atomic<std::uint32_t> number{0};  ///< 0 while the place is free.
  std::array<std::atomic<std::uint32_t>, kFunctions.size()> next_seq{};
  std::array<std::atomic<std::uint64_t>, kFunctions.size()> called_sizes{};  ///< A bit for each doubling.
  std::atomic<bool> used{false};
  /// Before interface 5: by which its launches are known, and whether they stand in for NCCL's reports of
  /// ops.
  std::atomic<const void*> device_state{nullptr};
  std::atomic<bool> ignores_reports{false};
  std::atomic<std::uintptr_t> unlaunched_on{0};  ///< The `stream_key` of calls that await their launch.
  StaleChannels stale_channels;
  std::atomic<std::uint32_t> caller_thread{0};
  std::atomic<std::uint32_t> progress_thread{0};
};

/// Alive at one time in one process. Each costs NCCL megabytes of GPU memory, so no job comes near.
constexpr std::size_t kMostCommunicators = 8192;

/// A place keeps its object for ever, since NCCL's shared threads use a context after its `finalize`.
extern constinit std::array<std::atomic<RecordedComm*>, kMostCommunicators> communicators;

/// Null for a context that is not, or no longer, one of this process's.
inline RecordedComm* find_communicator(Context context) noexcept {
  if (context.place >= kMostCommunicators || context.number == 0) return nullptr;
  RecordedComm* comm = communicators[context.place].load(std::memory_order_acquire);
  return comm != nullptr && comm->number.load(std::memory_order_acquire) == context.number ? comm : nullptr;
}

/// Takes a free place and resets it; its number is 0 if there is none. One thread at a time.
Context add_communicator();

}  // namespace collsight::nccl
