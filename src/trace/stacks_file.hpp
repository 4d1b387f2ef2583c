// The stacks of one process, which `record` keeps beside its segments. docs/formats.md describes the file.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>

#include "model/details/stack.hpp"

namespace collsight {

constexpr std::string_view kStacksSuffix = ".collsight-stacks";

struct StacksHeader {
  std::string host;
  int pid = 0;
  Nanos monotonic{};  ///< One instant, on the host's two clocks.
  Nanos realtime{};
};

struct ThreadStack {
  std::uint32_t thread = 0;  ///< The kernel's id, or 0 if unknown.
  /// The innermost first. Samples share their frames.
  std::vector<std::shared_ptr<const StackFrame>> frames;
  bool has_interpreter = false;  ///< It holds Python's global lock.
};

/// One look at a process.
struct StackSample {
  Nanos time{};  ///< On the host's monotonic clock.
  std::vector<ThreadStack> stacks;
  std::vector<KernelState> threads;  ///< Only of a process that stood still, as is `obstacle`.
  std::optional<StackObstacle> obstacle;
};

/// Makes the lines of one file, in which each frame is spelled out once.
class StacksEncoder {
 public:
  static std::string header_line(const StacksHeader& header);
  std::string lines_of(const StackSample& sample);

 private:
  std::map<StackFrame, std::size_t> numbers_;
};

StacksHeader read_stacks_header(const std::filesystem::path& file);

/// Visits the samples in order, and throws at a damaged line. A last line with no end is still being written.
void read_stack_samples(const std::filesystem::path& file, const std::function<void(StackSample)>& visit);

}  // namespace collsight
