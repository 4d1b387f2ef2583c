#include "launch/placement.hpp"

#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight::launch {
namespace {

/// With two, a ring is a pair and no rank stands between others.
constexpr int kUsualRanks = 4;
/// A rank that shares a GPU keeps its own thread and NCCL's proxy thread busy.
constexpr int kCpusPerSharingRank = 2;
/// Each needs a few of the GPU's 32 hardware queues, and over sockets a copy of NCCL in memory.
constexpr int kMostSharingRanks = 8;

std::string why_no_gpu(const Machine& machine) {
  std::string cause = machine.driver.problem.empty() ? "CUDA lists no GPU" : machine.driver.problem;
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    cause += fmt::format(", with CUDA_VISIBLE_DEVICES=\"{}\"", visible);
  }
  return cause;
}

BackendKind choose_backend(const Wishes& wishes, const Machine& machine) {
  if (wishes.backend == BackendKind::mpi) return BackendKind::mpi;
  if (machine.gpus.empty() && !machine.hardware.empty()) {
    throw Error(
        "this machine has NVIDIA hardware ({}) that cannot be used: {}.\n"
        "See `collsight doctor` and nvidia-smi, or pass --backend mpi to run without GPUs.",
        joined(machine.hardware, ", "), why_no_gpu(machine));
  }
  if (machine.gpus.empty()) {
    if (!wishes.backend && !wishes.sharing) return BackendKind::mpi;
    throw Error("{} needs an NVIDIA GPU, and there is none: {}; leave the option out to run MPI ranks",
                wishes.backend ? "--backend nccl" : "--share-gpu", why_no_gpu(machine));
  }
  if (!machine.nccl.usable()) {
    throw Error(
        "this machine has a GPU but no usable NCCL: {}.\n"
        "Install it (pip's nvidia-nccl-cu12 or nvidia-nccl-cu13, or libnccl2), name it with --nccl-library, "
        "or pass --backend mpi to run without GPUs.",
        machine.nccl.problem);
  }
  return BackendKind::nccl;
}

void place_mpi(const Wishes& wishes, Placement& placement) {
  if (wishes.sharing) throw Error("--share-gpu is for NCCL; leave it out, or leave out --backend mpi");
  const std::optional<Launcher>& launcher = placement.launcher;
  placement.one_of_many = launcher && launcher->serves_mpi;
  if (launcher && !launcher->serves_mpi && !launcher->one_host) {
    throw Error("MPI ranks on several hosts cannot meet under {}; use mpirun or srun --mpi=pmix",
                name(launcher->kind));
  }
  placement.ranks = launcher ? launcher->ranks : wishes.ranks.value_or(kUsualRanks);
}

void place_launched_nccl(const Wishes& wishes, const Launcher& launcher, Placement& placement) {
  if (as_threads(wishes.sharing)) {
    throw Error(
        "--share-gpu {} needs all ranks in one process, and {} starts a process for each; run "
        "collsight by itself",
        name(*wishes.sharing), name(launcher.kind));
  }
  const Machine& machine = placement.machine;
  // A launcher that binds a GPU to each rank shows each only its own.
  const bool bound = machine.gpus.size() == 1 && !variable("CUDA_VISIBLE_DEVICES").empty() &&
                     launcher.kind != LauncherKind::torchrun &&
                     std::cmp_greater_equal(machine.hardware.size(), launcher.local_ranks);
  const bool too_few = !bound && std::cmp_less(machine.gpus.size(), launcher.local_ranks);
  if (too_few && !wishes.sharing && (machine.gpus.size() > 1 || !launcher.one_host)) {
    throw Error(
        "{} started {} ranks on a host with {}; start one for each GPU, or pass --share-gpu processes",
        name(launcher.kind), launcher.local_ranks, counted(machine.gpus.size(), "GPU"));
  }
  if (wishes.sharing || too_few) placement.sharing = Sharing::processes;
  placement.ranks = launcher.ranks;
  placement.one_of_many = true;
}

void place_own_nccl(const Wishes& wishes, Placement& placement) {
  const auto gpus = static_cast<int>(placement.machine.gpus.size());
  if (gpus > 1 && !wishes.sharing) {
    placement.ranks = wishes.ranks.value_or(gpus);
    if (placement.ranks <= gpus) return;
    throw Error(
        "--ranks {}: there are {} GPUs; ask for fewer, or put all ranks on the first with --share-gpu",
        placement.ranks, gpus);
  }
  // Before 2.23, NCCL reads NCCL_HOSTID anew each time, so its copies in one process cannot differ in it.
  const Library& nccl = placement.machine.nccl;
  const bool keeps_host_id = nccl.version.empty() || nccl.version_code() >= 22300;
  if (wishes.sharing == Sharing::threads && !keeps_host_id)
    throw Error("ranks can share a GPU as threads only from NCCL 2.23 on, and this is {}", nccl.version);
  if (wishes.sharing == Sharing::direct && !nccl.version.empty() && nccl.version_code() < 23000) {
    throw Error(
        "--share-gpu direct needs NCCL 2.30 or later, and {} is {}; name a newer one with --nccl-library, "
        "or pass --share-gpu threads",
        nccl.path, nccl.version);
  }
  placement.sharing = wishes.sharing.value_or(keeps_host_id ? Sharing::threads : Sharing::processes);
  const bool roomy = placement.machine.cpus >= kUsualRanks * kCpusPerSharingRank;
  placement.ranks = wishes.ranks.value_or(roomy ? kUsualRanks : 2);
  if (placement.ranks > kMostSharingRanks) {
    throw Error("--ranks {}: at most {} ranks can share a GPU", placement.ranks, kMostSharingRanks);
  }
}

}  // namespace

std::string_view name(BackendKind backend) { return backend == BackendKind::nccl ? "nccl" : "mpi"; }
std::string_view name(Sharing sharing) {
  return sharing == Sharing::threads ? "threads" : sharing == Sharing::direct ? "direct" : "processes";
}

std::vector<int> ranks_from(int first, int count) {
  std::vector<int> ranks(static_cast<std::size_t>(count));
  std::iota(ranks.begin(), ranks.end(), first);
  return ranks;
}

std::filesystem::path worker_program(const Placement& placement) {
  return required_file(placement.backend == BackendKind::mpi ? kMpiWorker : kNcclWorker);
}

Placement place_ranks(const Wishes& wishes, const Machine& machine, const std::optional<Launcher>& launcher) {
  if (launcher && wishes.ranks && *wishes.ranks != launcher->ranks) {
    throw Error("--ranks {}: {} started {} ranks; leave the option out", *wishes.ranks, name(launcher->kind),
                launcher->ranks);
  }
  Placement placement{.backend = choose_backend(wishes, machine), .launcher = launcher, .machine = machine};
  if (placement.backend == BackendKind::mpi) {
    place_mpi(wishes, placement);
  } else if (launcher) {
    place_launched_nccl(wishes, *launcher, placement);
  } else {
    place_own_nccl(wishes, placement);
  }
  return placement;
}

Placement place_ranks(const Wishes& wishes) {
  const std::optional<Launcher> launcher = outer_launcher();
  const Look look = wishes.backend == BackendKind::mpi ? Look::no_gpus : Look::for_a_run;
  return place_ranks(wishes, survey_machine(look, wishes.nccl_library), launcher);
}

}  // namespace collsight::launch
