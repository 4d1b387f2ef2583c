// The handles and contexts that NCCL is given. They are integers and never pointers: with PXN, NCCL passes
// both to another process. A handle holds all that its later callbacks need, so no event has any memory.
#pragma once

#include <bit>
#include <cstdint>

namespace collsight::nccl {

/// The values are unlike the top byte of any pointer, which another plugin's handle may be.
enum class HandleKind : std::uint8_t {
  call = 0xc1,  ///< `detail` holds `HandleFlags`, here and in `op`.
  op,
  channel,   ///< `id` is the op's, and `detail` the channel.
  transfer,  ///< A proxy operation.
  step,      ///< `id` is the transfer's, and `detail` the step.
  control,   ///< `id` is the communicator's number.
  group_call,
  launch,
  unrecorded,  ///< Exists for NCCL's sake, or for the next plugin's.
};

enum HandleFlags : std::uint32_t {
  kCaptured = 1,      ///< The call went into a CUDA graph.
  kWithChannels = 2,  ///< A call: NCCL will report its channels. An op: they are recorded.
  kWithSteps = 4,
  kStampedInGraph = 8,
};
/// Above a call's flags: the number of its stream.
constexpr unsigned kStreamShift = 8;
/// Above an op's flags: how many of the lowest channels have stale times.
constexpr unsigned kStaleChannelsShift = 8;

class Handle {
 public:
  Handle() = default;
  explicit Handle(const void* pointer) : bits_(std::bit_cast<std::uint64_t>(pointer)) {}
  Handle(HandleKind kind, std::uint32_t id, std::uint32_t detail = 0)
      : bits_(std::uint64_t{static_cast<std::uint8_t>(kind)} << 56U |
              std::uint64_t{detail & kDetailMask} << 32U | id) {}

  [[nodiscard]] HandleKind kind() const { return static_cast<HandleKind>(bits_ >> 56U); }
  [[nodiscard]] std::uint32_t id() const { return static_cast<std::uint32_t>(bits_); }
  [[nodiscard]] std::uint32_t detail() const { return bits_ >> 32U & kDetailMask; }
  [[nodiscard]] bool is(HandleKind wanted, HandleFlags flag) const {
    return kind() == wanted && (detail() & flag) != 0;
  }
  [[nodiscard]] std::uint64_t bits() const { return bits_; }
  [[nodiscard]] void* pointer() const { return std::bit_cast<void*>(bits_); }
  explicit operator bool() const { return bits_ != 0; }

 private:
  static constexpr std::uint32_t kDetailMask = 0xffffff;

  std::uint64_t bits_ = 0;
};

struct Context {
  std::uint32_t place = 0;   ///< In the table of communicators.
  std::uint32_t number = 0;  ///< What records call the communicator; 0 for none.
};

inline Context to_context(void* pointer) { return std::bit_cast<Context>(pointer); }
inline void* to_pointer(Context context) { return std::bit_cast<void*>(context); }

}  // namespace collsight::nccl
