// One call of a collective, and where in a rank's two buffers it reads and writes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/collective.hpp"

namespace collsight::bench {

/// How much each rank sends to each other in an all-to-all-v.
struct Traffic {
  double spread = 1;  ///< From 0, the same to all, to 1, in proportion to the distance between ranks.
  std::vector<std::vector<Bytes>> matrix;  ///< By sender and receiver. If there is one, it alone decides.
};

/// From the input buffer to the output buffer, or within the output buffer.
struct Call {
  Collective collective = Collective::all_reduce;
  std::uint64_t count = 0;  ///< NCCL's: one rank's share where `counts_per_rank`.
  DataType type = DataType::float32;
  Reduction reduction = Reduction::sum;
  int root = 0;
  bool in_place = false;
  Bytes offset = 0;  ///< Into both buffers; whole elements.
  /// The other end of a `send` or a `recv`. A `send_recv` with none sends to the next rank of the ring.
  std::optional<int> peer;
  const Traffic* traffic = nullptr;  ///< For `all_to_all_v`.

  [[nodiscard]] Bytes element() const { return element_size(type).value_or(1); }
};

/// The float32 sum for nccl-tests' `size`, rounded down to whole elements, of which there may be none.
Call call_of_size(Collective collective, Bytes size, int ranks);

/// nccl-tests' size: the largest buffer of any rank.
Bytes size_of(const Call& call, int ranks);

/// In elements.
std::uint64_t count_between(const Call& call, int from, int to, int ranks);

/// False in place for those whose output overwrites input that is yet to be sent.
bool has_defined_result(const Call& call);

/// What a rank multiplies its input by in a `mulsum`.
constexpr double premultiplier(int rank) { return rank % 2 + 1; }

enum class Buffer : std::uint8_t { input, output };

struct Region {
  Buffer buffer = Buffer::output;
  Bytes offset = 0;
  Bytes size = 0;
};

/// As NCCL takes them. On a rank that is not the root, one of the two may go unused.
struct Regions {
  Region input;
  Region output;
};
Regions regions_of(const Call& call, int rank, int ranks);

struct Message {
  int peer = 0;
  bool sends = false;
  Region region;
};
using MessageRound = std::vector<Message>;

/// The call as sends and receives, for a library that has no function for it. Those of one round go together.
/// A hypercube's rounds begin once the input is copied to the rank's own share of the output.
std::vector<MessageRound> rounds_of(const Call& call, int rank, int ranks);

}  // namespace collsight::bench
