// The words for what a stuck or late rank was doing.
#include "base/transformed.hpp"
#include "output/text/findings.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

constexpr std::size_t kMostFramesShown = 6;

/// "train.py:118".
std::string show_source(const StackFrame& frame) {
  const std::string file = frame.file.substr(frame.file.rfind('/') + 1);
  return frame.line > 0 ? fmt::format("{}:{}", file, frame.line) : file;
}

std::string show_frames(const std::vector<StackFrame>& frames) {
  const auto shown = transformed(some(frames, kMostFramesShown), [](const StackFrame& frame) {
    return fmt::format("{} ({})", frame.function, show_source(frame));
  });
  return joined(shown, ", ") +
         (frames.size() > shown.size() ? fmt::format(" and {} more", frames.size() - shown.size()) : "");
}

/// "`step` (train.py:9)", "`torch.save`, called from `step` (train.py:9)". Empty if nothing can be named.
std::string show_doing(const StackEvidence& stack) {
  std::string inner = stack.activity == Pastime::data_loader         ? "the data loader"
                      : stack.activity == Pastime::garbage_collector ? "the garbage collector"
                      : stack.call.empty()                           ? ""
                                                                     : '`' + stack.call + '`';
  if (!stack.line) return inner;
  std::string own = fmt::format("`{}` ({}{})", stack.line->function, stack.line_varies ? "around " : "",
                                show_source(*stack.line));
  if (inner.empty()) return own;
  // A data set's code runs inside the loader, and the collector wherever the job allocates.
  if (stack.activity) return inner + ", at " + own;
  return stack.call.starts_with("torch.") ? inner + ", called from " + own : own + ", which calls " + inner;
}

void add_kernel_state(const KernelState& thread, FindingText& text) {
  const std::string doing = thread.state == "R"   ? "runs on a CPU"
                            : thread.state == "S" ? "sleeps"
                            : thread.state == "D" ? "waits uninterruptibly, as for a disk or a driver"
                            : thread.state == "T" ? "is stopped by a signal"
                            : thread.state == "t" ? "is stopped by a debugger"
                                                  : "is in state " + thread.state;
  const bool waits = thread.state == "S" || thread.state == "D";
  text.add("Its thread {} {}{}{}.", thread.thread, doing,
           waits && !thread.syscall.empty() ? ", in the system call " + thread.syscall : "",
           waits && !thread.wchan.empty() ? ", at the kernel's " + thread.wchan : "");
}

constexpr std::array kObstacleTexts{
    "", "It has no Python stack: py-spy was not on the PATH of collsight record.",
    "It has no Python stack: py-spy was not allowed to read it. collsight doctor on its host says why.",
    "It has no Python stack: py-spy could not read it, and may be too old for this Python."};

}  // namespace

void add_stack(const Finding& finding, const StackEvidence& stack, FindingText& text) {
  const bool is_late = finding.cause == Cause::late_rank;
  const Hang* hang = std::get_if<Hang>(&finding.detail);
  const bool gpu_is_behind =
      hang != nullptr && hang->awaited && hang->awaited->call_state == CallState::never_began;
  const std::string doing = show_doing(stack);
  if (!doing.empty() && gpu_is_behind) {
    text.summary += fmt::format(" Its GPU stands in earlier work, and its CPU is in {}.", doing);
    text.advice =
        "Look for a kernel that never ends among those that it launched before, and in dmesg for an Xid "
        "error.";
  } else if (!doing.empty() && is_saving(finding)) {
    text.summary += fmt::format(" It is saving in {}.", doing);
  } else if (!doing.empty()) {
    text.summary += fmt::format(" It is {} in {}.", is_late ? "late" : "stuck", doing);
    text.advice = is_late
                      ? "Make that quicker, or move it out of the way of the next collective."
                      : "See what it waits for there, and whether it skipped a call that the others made.";
  }
  // A process that a signal stopped is not held up by its line.
  if (stack.kernel && lowered(stack.kernel->state) == "t")
    text.advice =
        "Find out what stopped it: a debugger, job control or the scheduler. SIGCONT lets it go on.";
  if (is_late) {
    text.add("It was there in {} of {} from before its late arrivals; its peers in {} of {}.", stack.agreeing,
             counted(stack.samples, "sample"), stack.peers_agreeing, stack.peer_samples);
    text.add("Its Python stack, from the inside out: {}.", show_frames(stack.frames));
  } else if (!stack.frames.empty()) {
    text.add("Its Python stack in {} of the last {} samples, from the inside out: {}.", stack.agreeing,
             stack.samples, show_frames(stack.frames));
  }
  if (!stack.native_frames.empty()) text.add("In native code: {}.", show_frames(stack.native_frames));
  if (stack.kernel) add_kernel_state(*stack.kernel, text);
  if (stack.obstacle && stack.obstacle != StackObstacle::not_python)
    text.evidence.emplace_back(kObstacleTexts.at(static_cast<std::size_t>(*stack.obstacle)));
}

}  // namespace collsight
