#include "workflows/check/doctor.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "probes/tuner/entry.hpp"

namespace collsight::check {
namespace {

constexpr std::chrono::seconds kLongestVersionAnswer{10};

Component library_part(std::string name, const launch::Library& library, std::string enables) {
  return {std::move(name), library.usable(), library.path,
          library.version, library.problem,  std::move(enables)};
}

/// NCCL gained its profiler interface in 2.23, and kernel channels in it in 2.26.
Component profiler_part(const launch::Library& nccl) {
  const std::vector<std::string_view> numbers = split(nccl.version, '.');
  const auto number = [&numbers](std::size_t at) {
    return at < numbers.size() ? to_number<int>(numbers[at]).value_or(0) : 0;
  };
  const std::pair release(number(0), number(1));
  Component part{
      .name = "NCCL profiler interface", .found = release >= std::pair(2, 26), .enables = "recording NCCL"};
  if (part.found || !nccl.usable()) return part;
  part.problem = fmt::format("NCCL {} has none; it needs 2.23, and 2.26 for times", nccl.version);
  if (release >= std::pair(2, 23)) {
    part.problem = fmt::format("NCCL {} reports no kernels; that needs 2.26", nccl.version);
    part.enables = "level kernels, and so the times of collectives in a recording";
  }
  return part;
}

Component launcher_part(const std::string& name, bool ask_version, std::string enables) {
  Component part{.name = name, .enables = std::move(enables)};
  const std::optional<std::filesystem::path> program = launch::find_program(name);
  if (!program) {
    part.problem = "not on PATH";
    return part;
  }
  part.found = true;
  part.path = *program;
  if (!ask_version) return part;
  const std::string answer =
      launch::output_of({.program = *program, .arguments = {"--version"}}, kLongestVersionAnswer)
          .value_or("");
  part.version = printable(split(trimmed(split(answer, '\n').front()), ' ').back());
  return part;
}

Component own_part(std::string name, const char* file, std::string enables) {
  const bool found = launch::installed(file).has_value();
  return {std::move(name), found, installed_path(file), "", found ? "" : "not built", std::move(enables)};
}

Component scheduler_part() {
  const char* file = "/proc/self/schedstat";
  std::error_code ignored;
  const bool found = std::filesystem::exists(file, ignored);
  return {"scheduler statistics",
          found,
          file,
          "",
          found ? "" : "this kernel has none",
          "telling a starved proxy thread from a slow link"};
}

/// `check` finds these two missing only as it starts its ranks.
std::string mpi_obstacle() {
  if (!launch::installed(launch::kMpiWorker))
    return "there is no GPU, and collsight was built without Open MPI";
  return launch::find_program("mpirun") ? "" : "there is no GPU, and mpirun is not on PATH";
}

}  // namespace

Inventory take_inventory(const std::string& chosen_nccl) {
  Inventory inventory{.machine = launch::survey_machine(launch::Look::everything, chosen_nccl)};
  const launch::Machine& machine = inventory.machine;
  const std::string tuner_file = std::string("lib/") + tuner::kPluginFile;
  inventory.parts = {
      library_part("CUDA driver", machine.driver, "everything on a GPU"),
      library_part("NCCL", machine.nccl, "check on GPUs"), profiler_part(machine.nccl),
      library_part("CUPTI", machine.cupti, "record --gpu-kernels"),
      launcher_part("mpirun", true, "check without a GPU, and on several hosts under mpirun"),
      launcher_part("srun", true, "check under Slurm"),
      // It has no --version, and takes seconds to start.
      launcher_part("torchrun", false, "check and record under torchrun"),
      own_part("NCCL worker", launch::kNcclWorker, "finding GPUs, and check on them"),
      own_part("MPI worker", launch::kMpiWorker, "check without a GPU"),
      own_part("NCCL probe", launch::kNcclProbe, "record, and the diagnosis in check on GPUs"),
      own_part("socket probe", launch::kSocketProbe, "socket calls in recordings, and --inject slow-link"),
      own_part("kernel probe", launch::kKernelProbe, "record --gpu-kernels"),
      own_part("tuner plugin", tuner_file.c_str(), "tune --live, and tuning rules in a job"),
      scheduler_part()};
  try {
    const launch::Placement placement = launch::place_ranks({}, machine, std::nullopt);
    if (placement.backend == launch::BackendKind::mpi) inventory.obstacle = mpi_obstacle();
    if (inventory.obstacle.empty()) inventory.placement = placement;
  } catch (const Error& error) {
    inventory.obstacle = split(error.what(), '\n').front();
    if (inventory.obstacle.ends_with('.')) inventory.obstacle.pop_back();
  }
  return inventory;
}

}  // namespace collsight::check
