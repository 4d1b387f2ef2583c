// Records one MPI communicator as the NCCL probe would: each collective is a call, an op and one channel.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "probes/format/level.hpp"
#include "worker/backend.hpp"

namespace collsight::bench {

class MpiRecording {
 public:
  /// `id` is the same on every rank.
  MpiRecording(std::uint64_t id, int rank, int ranks, const std::string& mpi_version);
  MpiRecording(const MpiRecording&) = delete;
  MpiRecording& operator=(const MpiRecording&) = delete;
  ~MpiRecording();

  /// Gives the id for `end`.
  std::uint32_t begin(const Call& call);
  void end(std::uint32_t op) const;

 private:
  format::Level level_;
  bool open_;
  std::uint32_t number_;
  std::array<std::uint32_t, 2> standing_facts_{};
  std::uint32_t order_ = 0;
  std::array<std::uint32_t, 256> seq_by_function_{};
};

}  // namespace collsight::bench
