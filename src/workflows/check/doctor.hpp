// What is installed here, and what each missing part disables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launch/placement.hpp"

namespace collsight::check {

enum class Installable : std::uint8_t {
  driver,
  nccl,
  profiler_interface,
  profiler_kernels,  ///< Stands for the interface where NCCL has one that reports no kernels.
  cupti,
  mpirun,
  srun,
  torchrun,
  nccl_worker,
  mpi_worker,
  nccl_probe,
  socket_probe,
  kernel_probe,
  tuner,
  py_spy,
  ptrace_rights,
  yama_consent,  ///< Stands for those rights where Yama withholds them.
  scheduler_statistics,
};

struct Component {
  Installable what{};
  bool found = false;
  std::string path;  ///< Empty if unknown, as are the next two.
  std::string version;
  std::string cause;  ///< A library's loader error, NCCL's version for its interface, or Yama's scope.
};

struct Inventory {
  launch::Machine machine;
  std::vector<Component> parts;
  std::optional<launch::Placement> placement;  ///< What `check` would run; or else
  std::optional<Installable> mpi_lacks;        ///< what it would miss with no GPU, or
  std::string refusal;                         ///< the error that it would give.
};

Inventory take_inventory(const std::string& chosen_nccl);

}  // namespace collsight::check
