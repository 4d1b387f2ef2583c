#include "probes/nccl/subscription.hpp"

namespace collsight::nccl {

int mask_for(format::Level level, bool stamps) {
  int mask = kCollective | kMessage | kCopyCollective;
  if (stamps) mask |= kKernelLaunch;
  if (level >= (stamps ? format::Level::kernels : format::Level::launches)) mask |= kKernelChannel;
  if (level >= format::Level::steps) mask |= kProxyOp | kProxyStep | kProxyControl | kKernelLaunch;
  return mask;
}

void Subscription::ask_for(int wanted) {
  int mask = wanted | next_wants();
  if ((mask & kKernelPhase) != 0) mask |= kKernelChannel;
  if (written_ != kNotWritten && channels_fixed_)
    mask = (mask & ~kKernelChannel) | (written_ & kKernelChannel);
  if ((mask & kKernelChannel) == 0) mask &= ~kKernelPhase;
  mask &= types_of(version_);
  // Newer NCCL lets an operator set the mask from outside; that stands until ours changes.
  if (mask == written_) return;
  written_ = mask;
  std::atomic_ref(*mask_).store(mask, std::memory_order_relaxed);
}

}  // namespace collsight::nccl
