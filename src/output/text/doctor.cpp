#include "output/text/doctor.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "output/text/check.hpp"

namespace collsight {
namespace {

std::string inventory_row(std::string_view mark, std::string_view name, std::string_view text) {
  return std::string(trimmed(fmt::format(".{:<9}{:<25}{}", mark, name, printable(text))).substr(1)) + '\n';
}

std::string gpu_rows(const launch::Machine& machine) {
  std::string rows;
  for (std::size_t number = 0; number < machine.gpus.size(); ++number) {
    const launch::Gpu& gpu = machine.gpus[number];
    rows += inventory_row("found", fmt::format("GPU {}", number),
                          fmt::format("{}, {}, {}, {}", gpu.name, show_bytes(gpu.memory), gpu.pci, gpu.uuid));
  }
  if (!rows.empty()) return rows;
  rows = machine.hardware.empty() ? inventory_row("missing", "GPUs", "no NVIDIA hardware")
                                  : inventory_row("unusable", "GPUs", joined(machine.hardware, ", "));
  return rows + inventory_row("", "", "disables NCCL ranks; recordings and reports still read here");
}

ComponentWords words_if_missing(check::Installable what, const std::string& cause) {
  const auto of_nccl = [&cause](const char* lack) { return cause.empty() ? "" : "NCCL " + cause + lack; };
  switch (what) {
    using enum check::Installable;
    case driver:
      return {"CUDA driver", cause, "everything on a GPU"};
    case nccl:
      return {"NCCL", cause, "check on GPUs"};
    case profiler_interface:
      return {"NCCL profiler interface", of_nccl(" has none; it needs 2.23, and 2.26 for times"),
              "recording NCCL"};
    case profiler_kernels:
      return {"NCCL profiler interface", of_nccl(" reports no kernels; that needs 2.26"),
              "level kernels, and so the times of collectives in a recording"};
    case cupti:
      return {"CUPTI", cause, "record --gpu-kernels"};
    case mpirun:
      return {"mpirun", "not on PATH", "check without a GPU, and on several hosts under mpirun"};
    case srun:
      return {"srun", "not on PATH", "check under Slurm"};
    case torchrun:
      return {"torchrun", "not on PATH", "check and record under torchrun"};
    case nccl_worker:
      return {"NCCL worker", "not built", "finding GPUs, and check on them"};
    case mpi_worker:
      return {"MPI worker", "not built", "check without a GPU"};
    case nccl_probe:
      return {"NCCL probe", "not built", "record, and the diagnosis in check on GPUs"};
    case socket_probe:
      return {"socket probe", "not built", "socket calls in recordings, and --inject slow-link"};
    case kernel_probe:
      return {"kernel probe", "not built", "record --gpu-kernels"};
    case tuner:
      return {"tuner plugin", "not built", "tune --live, and tuning rules in a job"};
    case scheduler_statistics:
      return {"scheduler statistics", "this kernel has none",
              "telling a starved proxy thread from a slow link"};
  }
  return {};
}

std::string part_rows(const check::Component& part) {
  const auto [name, problem, enables] = words_of(part);
  if (part.found) return inventory_row("found", name, trimmed(part.version + "  " + part.path));
  if (problem.empty()) return inventory_row("missing", name, "disables " + enables);
  return inventory_row("missing", name, problem) + inventory_row("", "", "disables " + enables);
}

}  // namespace

ComponentWords words_of(const check::Component& part) {
  ComponentWords words = words_if_missing(part.what, part.cause);
  if (part.found) words.problem.clear();
  return words;
}

std::string obstacle_text(const check::Inventory& inventory) {
  if (inventory.mpi_lacks == check::Installable::mpirun) return "there is no GPU, and mpirun is not on PATH";
  if (inventory.mpi_lacks) return "there is no GPU, and collsight was built without Open MPI";
  const std::string_view first = split(inventory.refusal, '\n').front();
  return std::string(first.substr(0, first.find_last_not_of('.') + 1));
}

std::string doctor_text(const check::Inventory& inventory) {
  std::string text =
      inventory.placement
          ? fmt::format("`collsight check` would run {}.\n\n", placement_text(*inventory.placement))
          : fmt::format("`collsight check` cannot run: {}.\n\n", printable(obstacle_text(inventory)));
  text += gpu_rows(inventory.machine);
  for (const check::Component& part : inventory.parts) text += part_rows(part);
  return text;
}

}  // namespace collsight
