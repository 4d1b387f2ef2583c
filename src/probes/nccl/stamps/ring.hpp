// The host memory into which one GPU's stamp kernels write, and the reading of it. Reading makes no CUDA
// call, so it goes on while the GPU hangs, and after the job has destroyed its context.
#pragma once

#include <cstdint>
#include <vector>

namespace collsight::stamps {

class Replays;

/// What a stamp's subject is, and which of its moments the stamp gives.
enum class StampKind : std::uint32_t {
  start = 0,  ///< The subject is the id of a launch, here and in `end`.
  end = 1,
  replay_start = 2,  ///< The subject is a site of `Replays`. The next slot is kept for its `replay_end`.
  replay_end = 3,
};

/// Stamps are numbered as they take their slots. Only 8 bytes are sure to cross the bus whole, so each word
/// shows which stamp it belongs to.
struct Slot {
  std::uint64_t time;  ///< The GPU's timer, with the low 3 bits of the ring's lap in place of its own.
  std::uint64_t tag;   ///< From the top: 30 bits of the number, 2 of the kind, and 32 of the subject.
};

/// Enough for a second of the quickest replays.
constexpr std::uint32_t kSlots = 1U << 17U;

class Ring {
 public:
  /// `slots` are zeros, and the first stamp will have the number `kSlots`.
  explicit Ring(Slot* slots) : slots_(slots) {}

  /// Records the stamps that have come since the last time. One thread at a time.
  void drain(Replays& replays);

 private:
  struct Stamp {
    bool written;
    std::uint32_t overrun;  ///< By how many stamps its slot is ahead, if a later one has taken it.
    StampKind kind;
    std::uint32_t subject;
    std::uint64_t gpu_ns;
  };
  struct Running {
    std::uint32_t number;  ///< Of the stamp that will end it.
    std::uint32_t launch;
  };

  [[nodiscard]] Stamp read(std::uint32_t number) const;
  bool finish(const Running& running) const;

  Slot* slots_;
  std::uint32_t next_ = kSlots;
  std::vector<Running> running_;
};

}  // namespace collsight::stamps
