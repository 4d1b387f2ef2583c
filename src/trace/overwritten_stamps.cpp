#include "trace/overwritten_stamps.hpp"

#include <algorithm>

namespace collsight {
namespace {

/// NCCL's MAX_PROFILER_EVENTS_PER_CHANNEL.
constexpr std::size_t kStampSlots = 64;

/// Whether `op` has a stamp from when `later` had begun. The collectives of one launch do run side by side,
/// so without a sign of two launches it takes the very same stamp.
bool has_stamp_of(const LoggedOp& op, const LoggedOp& later) {
  if (std::max(op.first_start_gpu_ns, op.last_end_gpu_ns) < later.first_start_gpu_ns) return false;
  return later.call.ticks > op.op.ticks || op.last_end_gpu_ns == later.last_end_gpu_ns;
}

}  // namespace

std::vector<std::uint32_t> overwritten_ops(std::vector<const LoggedOp*> collectives) {
  const auto enqueued = [](const LoggedOp* each) { return each->op.ticks; };
  if (!std::ranges::is_sorted(collectives, {}, enqueued)) std::ranges::stable_sort(collectives, {}, enqueued);
  std::vector<std::uint32_t> ids;
  const LoggedOp* first_to_begin = nullptr;
  bool behind = false;
  for (std::size_t end = collectives.size(); end > kStampSlots; --end) {
    const LoggedOp& overwriter = *collectives[end - 1];
    const LoggedOp& op = *collectives[end - 1 - kStampSlots];
    if (overwriter.first_start_gpu_ns != 0 &&
        (first_to_begin == nullptr || overwriter.first_start_gpu_ns < first_to_begin->first_start_gpu_ns)) {
      first_to_begin = &overwriter;
    }
    if (op.first_start_gpu_ns == 0 || first_to_begin == nullptr) continue;
    // Only the last stamps of a spell behind give themselves away. It may have begun wherever the slot's next
    // user had been enqueued.
    behind = has_stamp_of(op, *first_to_begin) || (behind && overwriter.op.ticks < op.last_end_ticks);
    if (behind) ids.push_back(op.id);
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace collsight
