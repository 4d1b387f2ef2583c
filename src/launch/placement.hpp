// Which ranks run where: the user's wishes, settled against the machine and the launcher.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launch/launcher.hpp"
#include "launch/machine.hpp"

namespace collsight::launch {

enum class BackendKind : std::uint8_t { nccl, mpi };
std::string_view name(BackendKind backend);

/// How several ranks share one GPU. In the first two ways each poses as a host, and they talk over sockets.
enum class Sharing : std::uint8_t {
  threads,    ///< Their kernels run side by side, so times are true.
  processes,  ///< The driver runs them in turns, so times are its time slices.
  direct,     ///< Threads under one NCCL, whose kernels write into each other's memory as over NVLink.
};
std::string_view name(Sharing sharing);
constexpr bool as_threads(std::optional<Sharing> sharing) {
  return sharing == Sharing::threads || sharing == Sharing::direct;
}

/// NCCL_MAX_CTAS on the direct path, unless the user sets it. All ranks' blocks must fit on the GPU at once,
/// and by itself NCCL would take dozens for each.
constexpr const char* kDirectMaxCtas = "4";

struct Wishes {
  std::optional<BackendKind> backend;
  std::optional<int> ranks;
  std::optional<Sharing> sharing;
  std::string nccl_library;
};

struct Placement {
  BackendKind backend = BackendKind::mpi;
  int ranks = 0;
  std::optional<Sharing> sharing;
  std::optional<Launcher> launcher;
  /// Whether this process starts only its own rank, and the launcher's other processes start theirs.
  bool one_of_many = false;
  Machine machine;

  /// Whether this process speaks for the job.
  [[nodiscard]] bool leads() const { return !launcher || launcher->rank == 0; }
};

/// `count` ranks in a row.
std::vector<int> ranks_from(int first, int count);

/// The worker of its backend, or an error that says how to get it.
std::filesystem::path worker_program(const Placement& placement);

/// Throws, with the way out, if the wishes cannot be met. NVIDIA hardware that cannot be used is an error
/// unless the wish is for MPI.
Placement place_ranks(const Wishes& wishes, const Machine& machine, const std::optional<Launcher>& launcher);

/// The same for this machine and this process's launcher.
Placement place_ranks(const Wishes& wishes);

}  // namespace collsight::launch
