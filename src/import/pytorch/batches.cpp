#include "import/pytorch/batches.hpp"

#include <algorithm>
#include <utility>

namespace collsight::imports {

void add_batches(std::vector<KernelCall> messages, Timeline& timeline) {
  if (messages.empty()) return;
  const auto called = [](const KernelCall& call) { return call.op.called; };
  std::ranges::sort(messages, {}, called);
  std::ranges::stable_sort(timeline.calls, {}, [](const KernelCall& call) { return call.op.enqueued; });
  std::vector<KernelCall> calls;
  auto next = messages.begin();
  for (KernelCall& kernel : timeline.calls) {
    if (kernel.op.function != Collective::send_recv || kernel.peer >= 0) {
      calls.push_back(kernel);
      continue;
    }
    const auto end = std::ranges::upper_bound(next, messages.end(), kernel.op.enqueued, {}, called);
    const std::span<KernelCall> parts(std::exchange(next, end), end);
    if (parts.size() != 1) {
      kernel.op.of_messages = !parts.empty();
      if (!parts.empty()) kernel.group = parts.front().group;
      calls.push_back(kernel);
    }
    for (KernelCall& part : parts) {
      part.stream = kernel.stream;
      part.op.called = kUnknownTime;
      part.op.enqueued = kernel.op.enqueued;
      part.op.start = kernel.op.start;
      part.op.end = kernel.op.end;
      part.op.flags |= format::kTimed;
      part.op.of_messages = parts.size() > 1;
      calls.push_back(part);
    }
  }
  timeline.calls = std::move(calls);
}

}  // namespace collsight::imports
