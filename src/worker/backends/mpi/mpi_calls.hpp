// A rank's two buffers in host memory, and each collective on them as MPI calls.
#pragma once

#include <mpi.h>

#include <span>
#include <vector>

#include "worker/call.hpp"

namespace collsight::bench {

class MpiCalls {
 public:
  explicit MpiCalls(MPI_Comm comm);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int ranks() const { return ranks_; }

  void reserve(Bytes size);
  std::span<std::byte> bytes_of(const Region& region);

  /// Returns once this rank's part is done, but for that of a `send` or a `recv`: see `finish_messages`.
  void run(const Call& call);
  void finish_messages();

 private:
  int reduce(const Call& call, std::span<std::byte> input, std::span<std::byte> output);
  int copy(const Call& call, std::span<std::byte> input, std::span<std::byte> output);
  void exchange(const Call& call, const Regions& regions);

  MPI_Comm comm_;
  int rank_ = 0;
  int ranks_ = 0;
  std::vector<std::byte> input_;
  std::vector<std::byte> output_;
  std::vector<std::byte> staged_;
  std::vector<MPI_Request> requests_;
};

}  // namespace collsight::bench
