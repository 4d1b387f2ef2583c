#include "probes/nccl/stamps/ring.hpp"

#include <atomic>

#include "probes/nccl/stamps/replays.hpp"
#include "probes/writer/cursor.hpp"

namespace collsight::stamps {

Ring::Stamp Ring::read(std::uint32_t number) const {
  constexpr std::uint64_t kLapBits = 7;
  Slot& slot = slots_[number % kSlots];
  const std::uint64_t tag = std::atomic_ref(slot.tag).load(std::memory_order_acquire);
  const std::uint64_t time = std::atomic_ref(slot.time).load(std::memory_order_acquire);
  const auto high = static_cast<std::uint32_t>(tag >> 32U);
  const std::int32_t ahead = static_cast<std::int32_t>((high & ~3U) - (number << 2U)) / 4;
  return {.written = ahead == 0 && (time & kLapBits) == (number / kSlots & kLapBits),
          .overrun = ahead > 0 ? static_cast<std::uint32_t>(ahead) : 0,
          .kind = static_cast<StampKind>(high & 3U),
          .subject = static_cast<std::uint32_t>(tag),
          .gpu_ns = time & ~kLapBits};
}

bool Ring::finish(const Running& running) const {
  const Stamp end = read(running.number);
  if (end.written) record::append(format::LaunchEnd{.launch = running.launch, .gpu_ns = end.gpu_ns});
  const bool lost = !end.written && next_ - running.number >= kSlots;
  if (lost) record::count_dropped(1);
  return end.written || lost;
}

void Ring::drain(Replays& replays) {
  std::erase_if(running_, [this](const Running& running) { return finish(running); });
  // No more than a lap, so that a GPU that keeps writing cannot keep the caller here.
  for (std::uint32_t count = 0; count < kSlots; ++count) {
    const Stamp stamp = read(next_);
    if (stamp.overrun > 0) {
      record::count_dropped(stamp.overrun);
      replays.lose_count();
      next_ += stamp.overrun;
      continue;
    }
    if (!stamp.written) return;
    ++next_;
    if (stamp.kind == StampKind::start) {
      record::append(format::LaunchStart{.launch = stamp.subject, .gpu_ns = stamp.gpu_ns});
    } else if (stamp.kind == StampKind::end) {
      record::append(format::LaunchEnd{.launch = stamp.subject, .gpu_ns = stamp.gpu_ns});
    } else if (stamp.kind == StampKind::replay_start) {
      const Running running{next_++, replays.reach(stamp.subject)};
      if (running.launch == 0) continue;
      record::append(format::LaunchStart{.launch = running.launch, .gpu_ns = stamp.gpu_ns});
      if (!finish(running)) running_.push_back(running);
    }
  }
}

}  // namespace collsight::stamps
