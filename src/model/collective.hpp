// What a collective is: its function, data type, algorithm and protocol, and its size and bandwidth.
// The numbers are NCCL's own where it has one, and recordings store them: never change one.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/units.hpp"

namespace collsight {

enum class Collective : std::uint8_t {
  broadcast = 0,
  reduce = 1,
  all_gather = 2,
  reduce_scatter = 3,
  all_reduce = 4,
  send_recv = 5,
  send = 6,
  recv = 7,
  all_to_all = 8,
  scatter = 9,
  gather = 10,
  all_gather_v = 11,
  barrier = 64,
  hypercube = 65,  ///< nccl-tests' all-gather by pairwise exchanges.
  all_to_all_v = 66,
  unknown = 255,
};

enum class DataType : std::uint8_t {
  int8 = 0,
  uint8 = 1,
  int32 = 2,
  uint32 = 3,
  int64 = 4,
  uint64 = 5,
  float16 = 6,
  float32 = 7,
  float64 = 8,
  bfloat16 = 9,
  float8_e4m3 = 10,
  float8_e5m2 = 11,
  unknown = 255,
};

/// `mulsum` is NCCL's PreMulSum: each rank multiplies by a number of its own before the sum.
enum class Reduction : std::uint8_t {
  sum = 0,
  prod = 1,
  max = 2,
  min = 3,
  avg = 4,
  mulsum = 5,
  unknown = 255
};

enum class Algorithm : std::uint8_t {
  tree = 0,
  ring = 1,
  collnet_direct = 2,
  collnet_chain = 3,
  nvls = 4,
  nvls_tree = 5,
  pat = 6,
  unknown = 255,
};

enum class Protocol : std::uint8_t { ll = 0, ll128 = 1, simple = 2, unknown = 255 };

/// What a time is the time of.
enum class Timing : std::uint8_t {
  host,     ///< The host's clock, from before the first of a batch of calls until the last has ended.
  events,   ///< From a mark before one call to a mark after it: CUDA events, or the host's clock under MPI.
  kernel,   ///< One call's kernels, as a profiler saw them.
  enqueue,  ///< The host's clock until the calls have returned: nccl-tests' `cputime`.
  unknown = 255,
};

/// The name in collsight's output, such as "all_reduce". A number with no name is "unknown".
std::string_view name(Collective collective);
std::string_view name(DataType type);
std::string_view name(Reduction reduction);
std::string_view name(Timing timing);
std::string_view name(Algorithm algorithm);
std::string_view name(Protocol protocol);

/// The value that `text` names, whatever its letter case and word breaks: "AllReduce", "all-reduce".
template <class Named>
std::optional<Named> from_name(std::string_view text);

std::optional<Bytes> element_size(DataType type);

/// Whether NCCL's `count` is one rank's share of the size, rather than all of it.
bool counts_per_rank(Collective collective);

/// Whether the collective takes a root.
bool has_root(Collective collective);

/// Whether the collective takes a reduction.
bool reduces(Collective collective);

/// Whether no rank can finish before every rank has started.
bool synchronises(Collective collective);

constexpr bool is_send_or_recv(Collective function) {
  return function == Collective::send || function == Collective::recv;
}

/// nccl-tests' size, the larger of a rank's two buffers, for a call with NCCL's `count`.
std::optional<Bytes> total_size(Collective collective, std::uint64_t count, DataType type, int ranks);

/// In 10⁹ bytes a second, as nccl-tests defines them.
double algorithm_gbps(Bytes size, double time_us);
double bus_gbps(Collective collective, int ranks, Bytes size, double time_us);

}  // namespace collsight
