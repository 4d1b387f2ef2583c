#include "output/text/doctor.hpp"

#include <fmt/core.h>

#include <array>

#include "base/text.hpp"
#include "output/text/commands.hpp"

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

/// In the order of `Installable`. The component's `cause` goes into the problem.
constexpr auto kComponentWords = std::to_array<std::array<const char*, 3>>({
    {"CUDA driver", "{}", "everything on a GPU"},
    {"NCCL", "{}", "check on GPUs"},
    {"NCCL profiler interface", "NCCL {} has none; it needs 2.23, and 2.26 for times", "recording NCCL"},
    {"NCCL profiler interface", "NCCL {} reports no kernels; that needs 2.26",
     "the times of collectives in a recording"},
    {"CUPTI", "{}", "record --gpu-kernels"},
    {"mpirun", "not on PATH", "check without a GPU, and on several hosts under mpirun"},
    {"srun", "not on PATH", "check under Slurm"},
    {"torchrun", "not on PATH", "check and record under torchrun"},
    {"NCCL worker", "not built", "finding GPUs, and check on them"},
    {"MPI worker", "not built", "check without a GPU"},
    {"NCCL probe", "not built", "record, and the diagnosis in check on GPUs"},
    {"socket probe", "not built", "socket calls in recordings, and --inject slow-link"},
    {"kernel probe", "not built", "record --gpu-kernels"},
    {"tuner plugin", "not built", "tune --live, and tuning rules in a job"},
    {"py-spy", "not on PATH; pip install py-spy",
     "naming the line of Python in which a rank is stuck or late"},
    {"ptrace rights", "process_vm_readv is refused; give a container CAP_SYS_PTRACE", "py-spy under record"},
    {"ptrace rights", "kernel.yama.ptrace_scope is {}; py-spy needs 0, or CAP_SYS_PTRACE below 3",
     "py-spy under record"},
    {"scheduler statistics", "this kernel has none", "telling a starved proxy thread from a slow link"},
});
static_assert(kComponentWords.size() ==
              static_cast<std::size_t>(check::Installable::scheduler_statistics) + 1);

std::string part_rows(const check::Component& part) {
  const auto [name, problem, enables] = words_of(part);
  if (part.found) return inventory_row("found", name, trimmed(part.version + "  " + part.path));
  if (problem.empty()) return inventory_row("missing", name, "disables " + enables);
  return inventory_row("missing", name, problem) + inventory_row("", "", "disables " + enables);
}

}  // namespace

ComponentWords words_of(const check::Component& part) {
  const auto [name, problem, enables] = kComponentWords.at(static_cast<std::size_t>(part.what));
  const bool unexplained = part.what == check::Installable::profiler_interface && part.cause.empty();
  return {name, part.found || unexplained ? "" : fmt::format(fmt::runtime(problem), part.cause), enables};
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
