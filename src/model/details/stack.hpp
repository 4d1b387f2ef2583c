// What a stuck or late rank was doing, as its stacks show it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace collsight {

struct StackFrame {
  std::string function;
  std::string file;  ///< Of a native frame, its library.
  int line = 0;      ///< 0 if unknown.
  bool native = false;
  bool collects_garbage = false;  ///< Its line calls `gc.collect`.

  auto operator<=>(const StackFrame&) const = default;
};

/// What /proc says of a thread. What could not be read is empty.
struct KernelState {
  std::uint32_t thread = 0;
  std::string name;
  std::string state;  ///< The letter that ps shows.
  std::string wchan;
  std::string syscall;             ///< Its name or number, or "running".
  std::vector<std::string> stack;  ///< The innermost first.
};

/// Why a process has no Python stack.
enum class StackObstacle : std::uint8_t { not_python, no_py_spy, not_permitted, py_spy_failed };

enum class Pastime : std::uint8_t { data_loader, garbage_collector };

struct StackEvidence {
  std::optional<StackFrame> line;  ///< The innermost of the job's own code.
  bool line_varies = false;        ///< The samples agree only on its function.
  std::string call;                ///< What that line calls in a library, such as "torch.save".
  std::optional<Pastime> activity;
  std::vector<StackFrame> frames;  ///< Those that the samples agree on, the innermost first.
  std::size_t agreeing = 0;        ///< Of `samples`.
  std::size_t samples = 0;
  std::size_t peers_agreeing = 0;  ///< For a late rank: of its peers' samples from the same time.
  std::size_t peer_samples = 0;
  std::vector<StackFrame> native_frames;  ///< Inside the innermost Python frame.
  std::optional<KernelState> kernel;
  std::optional<StackObstacle> obstacle;
};

}  // namespace collsight
