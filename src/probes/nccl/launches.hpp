// Level `launches`: gives NCCL's kernel launches their stamps, and says which ops each one runs.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "probes/format/records.hpp"
#include "probes/nccl/stamps/pacer.hpp"

namespace collsight::stamps {
class Stamper;
}

namespace collsight::nccl {

struct RecordedComm;

/// A communicator's newest group of calls. NCCL lets one thread at a time call or launch for it.
struct Launches {
  struct Call {
    std::uint32_t id;  ///< 0 if its op is not known yet.
    std::uint8_t function;
    bool is_message;
    std::uint8_t data_type = format::kUnknownCode;  ///< These three only if it is captured.
    std::uint64_t count = 0;
    int root = -1;
  };
  /// Its part in the newest capture.
  struct Graph {
    std::uint64_t capture = 0;
    std::uint32_t number = 0;    ///< The stamper's.
    std::uint32_t in_a_row = 0;  ///< How often the last kernel's function has directly followed itself.
    std::uint8_t function = 0;
    void* last_node = nullptr;
  };

  stamps::Stamper* stamper = nullptr;  ///< Null if it has no stamps.
  std::uint32_t group = 0;
  std::vector<Call> calls;
  bool captured = false;
  bool launched = false;  ///< A group can have several kernels, which share what the first one chose.
  bool stamped = false;
  std::uint32_t id = 0;
  /// How many groups had collectives, looked like all-to-alls, or neither. Only the first count is sure to be
  /// alike on all ranks.
  std::array<std::uint32_t, 3> groups{};
  stamps::Pacer pacer;
  Graph graph;
  bool exchanges = false;  ///< Before interface 5: it has had an all-to-all.
};

/// The calling thread has opened its outermost group.
void begin_group() noexcept;

/// Whether stamps are in charge of the call's launch.
bool note_call(RecordedComm& comm, const Launches::Call& call, void* stream, bool captured) noexcept;

/// Around a launch on the calling thread. `end_launch` follows only if `begin_launch` gave true.
bool begin_launch(RecordedComm& comm, void* stream) noexcept;
void end_launch() noexcept;

/// Never 0, though the default stream is null.
inline std::uintptr_t stream_key(void* stream) { return reinterpret_cast<std::uintptr_t>(stream) + 1; }

/// Streams are numbered from 1 as they first appear in the process; 0 beyond 127.
std::uint8_t stream_number(void* stream) noexcept;

}  // namespace collsight::nccl
