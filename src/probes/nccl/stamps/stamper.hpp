// Puts stamps on the streams of one CUDA context. A stamp is a kernel of one thread that writes the GPU's
// timer to host memory.
//
// Where they go matters more than what they cost. A plain kernel or a timed event behind NCCL's holds up all
// streams that share its hardware queue, and so ends the overlap of a job with CUDA_DEVICE_MAX_CONNECTIONS=1.
// In a graph, a kernel before NCCL's lets a compute kernel take the GPU first. So stamps are dependent
// launches, which GPUs have from Hopper on, and in a graph they only follow.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "probes/nccl/stamps/driver.hpp"
#include "probes/nccl/stamps/replays.hpp"
#include "probes/nccl/stamps/ring.hpp"

namespace collsight::stamps {

/// A stream that is being captured.
struct Capture {
  std::uint64_t id;
  std::span<void* const> last_nodes;  ///< What its next node will depend on. Good until the stream is used.

  /// Whether the job has put no work of its own between `node` and the next one.
  [[nodiscard]] bool directly_follows(const void* node) const;
};
std::optional<Capture> capture_of(void* stream);

/// The id of the calling thread's context.
std::optional<std::uint64_t> current_context();

class Stamper {
 public:
  /// For the calling thread's context. Null if its GPU is too old; throws if CUDA refuses.
  static std::unique_ptr<Stamper> make();

  [[nodiscard]] bool is_current() const { return current_context() == context_; }

  /// Queues a stamp for the moment at which the stream's work so far is done.
  bool stamp(void* stream, StampKind kind, std::uint32_t launch) const;

  /// Follows the kernel that was just captured from `stream` with a stamp for its start and its end, if
  /// `stamped`, and keeps its `ops` for the replays. A `graph` of 0 is replaced by a new one's number. False
  /// if the replays will lack them.
  bool add_captured(void* stream, std::uint32_t& graph, std::uint32_t comm, std::uint64_t comm_id,
                    std::span<const format::OpRecord> ops, bool stamped);

  void drain();

 private:
  Stamper(std::uint64_t context, Slot* slots) : context_(context), ring_(slots) {}

  bool launch(void* stream, StampKind kind, std::uint32_t subject,
              std::span<const LaunchAttribute> attributes) const;
  bool follow(void* stream, std::uint32_t site) const;

  std::uint64_t context_;
  void* kernel_ = nullptr;
  std::uint64_t ring_address_ = 0;
  std::mutex mutex_;  ///< Over the next two.
  Ring ring_;
  Replays replays_;
};

}  // namespace collsight::stamps
