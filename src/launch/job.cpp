#include "launch/job.hpp"

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "base/error.hpp"
#include "launch/rank_variables.hpp"

namespace collsight::launch {
namespace {

constexpr const char* kSharedLog = "all.log";

Variables merged(Variables winners, Variables others) {
  winners.merge(others);
  return winners;
}

/// The first Open MPI on PATH, such as a conda environment's. Debian's plain `mpirun` may be MPICH's.
std::optional<std::filesystem::path> find_open_mpirun() {
  if (const std::optional<std::filesystem::path> sibling = find_program("ompi_info")) {
    for (const char* name : {"mpirun.openmpi", "mpirun"}) {
      std::error_code ignored;
      if (std::filesystem::exists(sibling->parent_path() / name, ignored))
        return sibling->parent_path() / name;
    }
  }
  return find_program("mpirun");
}

/// Runs `worker` as every rank, over TCP on the loopback interface. Only the ranks get `preload`.
Invocation through_mpirun(Invocation worker, const Variables& preload, const Placement& placement,
                          const std::filesystem::path& scratch) {
  const std::optional<std::filesystem::path> mpirun = find_open_mpirun();
  if (!mpirun) {
    throw Error(
        "ranks with no GPU need Open MPI, and mpirun is not on PATH.\n"
        "Run this on a host with GPUs, which needs no MPI, or install Open MPI "
        "(Debian and Ubuntu: openmpi-bin; with no root: conda-forge's openmpi).");
  }
  std::vector<std::string> words{"--allow-run-as-root",
                                 "--oversubscribe",
                                 "--bind-to",
                                 "none",
                                 "--tag-output",
                                 "--host",
                                 fmt::format("localhost:{}", placement.ranks),
                                 "-n",
                                 std::to_string(placement.ranks)};
  for (const auto& [name, value] : preload)
    words.insert(words.end(), {"-x", name + "=" + value.value_or("")});
  words.push_back(worker.program);
  words.insert(words.end(), worker.arguments.begin(), worker.arguments.end());
  const Variables settings{{"OMPI_MCA_pml", "ob1"},
                           {"OMPI_MCA_btl", "tcp,self"},
                           {"OMPI_MCA_btl_tcp_if_include", "lo"},
                           {"OMPI_MCA_btl_tcp_if_exclude", std::nullopt},
                           {"OMPI_MCA_oob_tcp_if_include", "lo"},
                           {"OMPI_MCA_oob_tcp_if_exclude", std::nullopt},
                           // A rank that spins would hold a CPU that the rank it waits for may need.
                           {"OMPI_MCA_mpi_yield_when_idle", "1"},
                           // mpirun looks for ssh even when it has no other host.
                           {"OMPI_MCA_plm_rsh_agent", "false"},
                           // A killed mpirun leaves its session folder.
                           {"TMPDIR", scratch.string()}};
  return {*mpirun, words, merged(settings, std::move(worker.variables)), worker.log};
}

/// mpirun ends the other ranks when one dies, and only its message says which was first.
std::optional<FailedProcess> failure_named_in(const std::filesystem::path& mpirun_log) {
  std::ifstream log(mpirun_log);
  for (std::string line; std::getline(log, line);) {
    const std::size_t at = line.find("process rank ");
    int rank = 0;
    int signal = 0;
    if (at != std::string::npos &&
        std::sscanf(line.c_str() + at, "process rank %9d with PID %*d on node %*s exited on signal %3d",
                    &rank, &signal) == 2) {
      return FailedProcess{{rank}, {.signal = signal}};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<int> own_ranks(const Placement& placement, const Work& work) {
  const int each = work.ranks_per_process;
  if (placement.one_of_many) return ranks_from(placement.launcher->rank * each, each);
  return ranks_from(0, placement.ranks * each);
}

Job::Job(const Placement& placement, const Work& work)
    : logs_(work.logs),
      one_log_(work.forks_ranks || as_threads(placement.sharing) ||
               (placement.backend == BackendKind::mpi && !placement.one_of_many)),
      ranks_per_process_(work.ranks_per_process),
      ranks_(own_ranks(placement, work)) {
  const Variables preload = work.socket_probe ? socket_probe_variables() : Variables{};
  Variables shared = work.forks_ranks ? Variables{} : job_variables(placement, work.time_to_connect);
  shared["COLLSIGHT_PROCESS_RANKS"] = std::to_string(ranks_per_process_);
  const auto worker = [&](int rank, const Variables& own) {
    return Invocation{work.program.empty() ? worker_program(placement) : work.program, work.arguments,
                      merged(work.variables, merged(own, shared)), log_of(rank)};
  };
  if (work.forks_ranks || as_threads(placement.sharing)) {
    processes_.emplace_back(worker(0, preload), ranks_);
  } else if (one_log_) {
    processes_.emplace_back(through_mpirun(worker(0, {}), preload, placement, scratch_.path()),
                            std::vector<int>{});
  } else {
    for (auto first = ranks_.begin(); first != ranks_.end(); first += ranks_per_process_) {
      const bool nccl = placement.backend == BackendKind::nccl;
      const Variables own =
          nccl ? nccl_process_variables(placement, *first / ranks_per_process_) : Variables{};
      processes_.emplace_back(worker(*first, merged(own, preload)),
                              std::vector(first, first + ranks_per_process_));
    }
  }
}

bool Job::ended() {
  return std::ranges::all_of(processes_, [](Process& process) { return process.child.poll().has_value(); });
}

std::vector<FailedProcess> Job::failures() {
  std::vector<FailedProcess> found;
  for (Process& process : processes_) {
    const std::optional<Exit> exit = process.child.poll();
    if (!exit || exit->clean()) continue;
    const std::optional<FailedProcess> named =
        process.ranks.empty() ? failure_named_in(log_of(0)) : std::nullopt;
    found.push_back(named.value_or(FailedProcess{process.ranks, *exit}));
  }
  return found;
}

void Job::stop() {
  for (Process& process : processes_) process.child.kill();
  for (Process& process : processes_) process.child.stop();
}

std::filesystem::path Job::log_of(int rank) const {
  return logs_ / (one_log_ ? kSharedLog : fmt::format("{}.log", rank / ranks_per_process_));
}

}  // namespace collsight::launch
