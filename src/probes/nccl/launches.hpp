// Level `launches`: gives NCCL's kernel launches their stamps, and says which ops each one runs.
#pragma once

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
  std::uint32_t common_groups = 0;  ///< Those that all ranks have, and the others.
  std::uint32_t other_groups = 0;
  stamps::Pacer pacer;
  Graph graph;
  bool exchanges = false;  ///< Before interface 5: it has had an all-to-all.
};

/// The calling thread has opened its outermost group.
void begin_group() noexcept;

/// Whether the call's launch will be timed by stamps, as far as their pace allows.
bool note_call(RecordedComm& comm, const Launches::Call& call, bool captured) noexcept;

/// Around a launch on the calling thread. `end_launch` follows only if `begin_launch` gave true.
bool begin_launch(RecordedComm& comm, void* stream) noexcept;
void end_launch() noexcept;

/// Streams are numbered from 1 as they first appear in the process; 0 beyond 127.
std::uint8_t stream_number(void* stream) noexcept;

}  // namespace collsight::nccl
