#include "workflows/check/doctor.hpp"

#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "probes/tuner/entry.hpp"
#include "probes/writer/system_files.hpp"

namespace collsight::check {
namespace {

constexpr std::chrono::seconds kLongestVersionAnswer{10};

Component library_part(Installable what, const launch::Library& library) {
  return {what, library.usable(), library.path, library.version, library.problem};
}

/// NCCL gained its profiler interface in 2.23, and kernel channels in it in 2.26.
Component profiler_part(const launch::Library& nccl) {
  const int version = nccl.version_code();
  if (version >= 22600 || !nccl.usable()) return {Installable::profiler_interface, version >= 22600};
  return {.what = version >= 22300 ? Installable::profiler_kernels : Installable::profiler_interface,
          .cause = nccl.version};
}

Component program_part(Installable what, const std::string& name) {
  const std::optional<std::filesystem::path> program = launch::find_program(name);
  // torchrun has no --version, and takes seconds to start.
  if (!program || what == Installable::torchrun) return {what, program.has_value(), program.value_or("")};
  const std::string answer =
      launch::output_of({.program = *program, .arguments = {"--version"}}, kLongestVersionAnswer)
          .value_or("");
  return {what, true, *program, printable(split(trimmed(split(answer, '\n').front()), ' ').back())};
}

Component file_part(Installable what, const std::filesystem::path& file) {
  std::error_code absent;
  return {what, exists(file, absent), file};
}

/// py-spy is a child of `record`, and so no ancestor of a rank. A child that reads its parent needs the same
/// rights.
bool child_may_read_parent() {
  char byte = 0;
  const iovec place{&byte, 1};
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = ::fork();
  if (child == 0) ::_exit(::process_vm_readv(::getppid(), &place, 1, &place, 1, 0) == 1 ? 0 : 1);
  int status = 1;
  return child > 0 && ::waitpid(child, &status, 0) == child && status == 0;
}

Component ptrace_part() {
  if (child_may_read_parent()) return {Installable::ptrace_rights, true};
  const std::string scope = record::read_text("/proc/sys/kernel/yama/ptrace_scope");
  return {.what = scope.empty() || scope == "0" ? Installable::ptrace_rights : Installable::yama_consent,
          .cause = scope};
}

}  // namespace

Inventory take_inventory(const std::string& chosen_nccl) {
  using enum Installable;
  Inventory inventory{.machine = launch::survey_machine(launch::Look::everything, chosen_nccl)};
  const launch::Machine& machine = inventory.machine;
  inventory.parts = {library_part(driver, machine.driver),
                     library_part(nccl, machine.nccl),
                     profiler_part(machine.nccl),
                     library_part(cupti, machine.cupti),
                     program_part(mpirun, "mpirun"),
                     program_part(srun, "srun"),
                     program_part(torchrun, "torchrun"),
                     file_part(nccl_worker, installed_path(launch::kNcclWorker)),
                     file_part(mpi_worker, installed_path(launch::kMpiWorker)),
                     file_part(nccl_probe, installed_path(launch::kNcclProbe)),
                     file_part(socket_probe, installed_path(launch::kSocketProbe)),
                     file_part(kernel_probe, installed_path(launch::kKernelProbe)),
                     file_part(tuner, installed_path("lib") / tuner::kPluginFile),
                     program_part(py_spy, "py-spy"),
                     ptrace_part(),
                     file_part(scheduler_statistics, "/proc/self/schedstat")};
  try {
    const launch::Placement placement = launch::place_ranks({}, machine, std::nullopt);
    // `check` finds these two missing only as it starts its ranks.
    for (const Installable needed : {mpirun, mpi_worker}) {
      if (placement.backend == launch::BackendKind::mpi &&
          !std::ranges::find(inventory.parts, needed, &Component::what)->found)
        inventory.mpi_lacks = needed;
    }
    if (!inventory.mpi_lacks) inventory.placement = placement;
  } catch (const Error& error) {
    inventory.refusal = error.what();
  }
  return inventory;
}

}  // namespace collsight::check
