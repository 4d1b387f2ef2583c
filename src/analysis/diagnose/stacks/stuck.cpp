// Where a rank stands while the others wait for it.
#include <algorithm>

#include "analysis/diagnose/stacks/stacks.hpp"

namespace collsight {
namespace {

/// One sample shows where a rank was, and it takes a second to show that it stays there.
constexpr std::size_t kFewestStuckSamples = 2;
/// A rank may go on for a while before it gets stuck, so only the later half counts, and at most this many.
constexpr std::size_t kMostStuckSamples = 20;

StackEvidence last_standing(std::span<const StackSample> samples, std::uint32_t thread) {
  std::vector<CallPath> paths;
  for (const StackSample& sample : samples) {
    if (!sample.stacks.empty()) paths.push_back(path_of(sample, thread));
  }
  if (paths.size() < kFewestStuckSamples) return {};
  StackEvidence evidence = evidence_from(
      std::span(paths).last(std::clamp(paths.size() / 2, kFewestStuckSamples, kMostStuckSamples)));
  const auto is_in_last = [&paths](const StackFrame& agreed) {
    return std::ranges::count(paths.back(), agreed.function, &StackFrame::function) > 0;
  };
  return !evidence.line || is_in_last(*evidence.line) ? evidence : StackEvidence{};
}

/// Native frames are taken once, and count only if the thread was then where it stayed.
void add_native_frames(const ThreadStack& stack, StackEvidence& evidence) {
  const auto python = std::ranges::find(stack.frames, false, &StackFrame::native);
  if (python == stack.frames.begin() || python == stack.frames.end() || evidence.frames.empty() ||
      **python != evidence.frames.front())
    return;
  evidence.native_frames.clear();
  for (auto frame = stack.frames.begin(); frame != python; ++frame) evidence.native_frames.push_back(**frame);
}

}  // namespace

std::optional<StackEvidence> where_stuck(std::span<const StackSample> samples,
                                         std::span<const std::uint32_t> threads) {
  if (threads.empty()) return std::nullopt;
  std::uint32_t chosen = threads.back();
  StackEvidence evidence;
  for (const std::uint32_t thread : threads) {
    StackEvidence own = last_standing(samples, thread);
    if (own.frames.empty()) continue;
    chosen = thread;
    evidence = std::move(own);
    if (evidence.line) break;
  }
  for (const StackSample& sample : samples) {
    if (const auto stack = std::ranges::find(sample.stacks, chosen, &ThreadStack::thread);
        stack != sample.stacks.end())
      add_native_frames(*stack, evidence);
    if (const auto state = std::ranges::find(sample.threads, chosen, &KernelState::thread);
        state != sample.threads.end()) {
      evidence.kernel = *state;
      evidence.obstacle = evidence.frames.empty() ? sample.obstacle : std::nullopt;
    }
  }
  if (std::ranges::any_of(evidence.native_frames,
                          [](const StackFrame& frame) { return frame.function.starts_with("gc_collect"); }))
    evidence.activity = Pastime::garbage_collector;
  return evidence.frames.empty() && !evidence.kernel ? std::nullopt : std::optional(std::move(evidence));
}

}  // namespace collsight
