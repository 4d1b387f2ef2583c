#include "launch/launcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight::launch {
namespace {

constexpr int kFirstEphemeralPort = 32768;
/// Below Linux's ephemeral ports, and PyTorch's 29,400 and 29,500.
constexpr int kFirstMeetingPort = 20000;
constexpr int kMeetingPorts = 9000;
constexpr std::size_t kLongestJobName = 80;

struct LauncherNames {
  LauncherKind kind;
  const char* rank;
  const char* ranks;
  const char* local_rank;
  const char* local_ranks;
};

/// Innermost first: torchrun and mpirun are often started by srun. SLURM_NTASKS would not do, because a batch
/// script has it too.
constexpr std::array<LauncherNames, 3> kLaunchers{{
    {LauncherKind::mpirun, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {LauncherKind::torchrun, "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"},
    {LauncherKind::srun, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID",
     "SLURM_STEP_TASKS_PER_NODE"},
}};

std::optional<int> whole_variable(const char* name) { return to_number<int>(variable(name)); }

/// This host's entry in a list such as "8(x3),4". The other launchers give a plain number.
std::optional<int> ranks_on_this_host(std::string_view counts) {
  int host = whole_variable("SLURM_NODEID").value_or(0);
  if (const std::optional<int> plain = to_number<int>(counts)) return plain;
  for (const std::string_view entry : split(counts, ',')) {
    const std::size_t bracket = entry.find("(x");
    const bool repeated = bracket != std::string_view::npos && entry.ends_with(')');
    host -= repeated ? to_number<int>(entry.substr(bracket + 2, entry.size() - bracket - 3)).value_or(1) : 1;
    if (host < 0) return to_number<int>(entry.substr(0, bracket));
  }
  return std::nullopt;
}

std::string torchrun_job(bool one_host) {
  std::string run = variable("TORCHELASTIC_RUN_ID");
  if (!run.empty() && run != "none") return run;
  // A static rendezvous has no id, but each host's agent has a log folder with a random name:
  // FOLDER/none_k3x9/attempt_0/RANK/error.json.
  const std::filesystem::path attempt =
      std::filesystem::path(variable("TORCHELASTIC_ERROR_FILE")).parent_path().parent_path();
  if (one_host && !attempt.parent_path().filename().empty()) return attempt.parent_path().filename();
  return variable("MASTER_ADDR") + "-" + variable("MASTER_PORT");
}

std::string job_of(const Launcher& launcher) {
  std::string job = variable("PMIX_NAMESPACE");
  if (job.empty()) job = variable("OMPI_MCA_ess_base_jobid");
  if (launcher.kind == LauncherKind::torchrun) job = torchrun_job(launcher.one_host);
  if (launcher.kind == LauncherKind::srun) job = variable("SLURM_JOB_ID") + "." + variable("SLURM_STEP_ID");
  std::ranges::replace_if(
      job, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '.'; }, '-');
  return job.substr(0, kLongestJobName);
}

}  // namespace

std::string_view name(LauncherKind kind) {
  constexpr std::array<std::string_view, 3> kNames{"torchrun", "mpirun", "srun"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::optional<Launcher> outer_launcher() {
  for (const LauncherNames& names : kLaunchers) {
    // mpirun may start one torchrun a host, whose workers then have the variables of both.
    if (names.kind == LauncherKind::mpirun && !variable("TORCHELASTIC_RUN_ID").empty()) continue;
    if (variable(names.rank).empty() || variable(names.ranks).empty()) continue;
    const int rank = whole_variable(names.rank).value_or(-1);
    const int ranks = whole_variable(names.ranks).value_or(0);
    if (rank < 0 || rank >= ranks) {
      throw Error("{}={} and {}={} name no rank of a job; correct them or unset them", names.rank,
                  variable(names.rank), names.ranks, variable(names.ranks));
    }
    if (ranks == 1) return std::nullopt;
    const std::optional<int> local_ranks = ranks_on_this_host(variable(names.local_ranks));
    Launcher launcher{.kind = names.kind, .rank = rank, .ranks = ranks, .one_host = local_ranks == ranks};
    launcher.local_rank =
        std::clamp(whole_variable(names.local_rank).value_or(launcher.one_host ? rank : 0), 0, rank);
    launcher.local_ranks = std::max(local_ranks.value_or(0), launcher.local_rank + 1);
    // Open MPI is seldom built for `srun --mpi=pmi2`, so that is tried only where there is no other way.
    const bool wired =
        !variable("PMIX_RANK").empty() || (!variable("PMI_RANK").empty() && !launcher.one_host);
    launcher.serves_mpi = names.kind == LauncherKind::mpirun || (names.kind == LauncherKind::srun && wired);
    launcher.job = job_of(launcher);
    return launcher;
  }
  return std::nullopt;
}

std::optional<std::string> meeting_address(const Launcher& launcher) {
  if (launcher.kind == LauncherKind::torchrun) {
    const std::string host = variable("MASTER_ADDR");
    const std::optional<int> port = whole_variable("MASTER_PORT");
    if (host.empty() || !port) return std::nullopt;
    // torchrun's own store listens on MASTER_PORT. Any connection may hold an ephemeral one's neighbour.
    const int beside =
        *port + 1 < kFirstEphemeralPort ? *port + 1 : kFirstMeetingPort + *port % kMeetingPorts;
    const bool ipv6 = host.find(':') != std::string::npos;
    return fmt::format("{}:{}", ipv6 ? "[" + host + "]" : host, beside);
  }
  const std::string hosts = launcher.kind == LauncherKind::srun ? variable("SLURM_STEP_NODELIST") : "";
  if (hosts.empty() && !launcher.one_host) return std::nullopt;
  const std::size_t port = kFirstMeetingPort + std::hash<std::string>{}(launcher.job) % kMeetingPorts;
  return fmt::format("{}:{}", launcher.one_host ? "127.0.0.1" : first_host(hosts), port);
}

Variables without_launcher() {
  Variables removed;
  for (const char* name : {"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"}) removed[name];
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(split(*entry, '=').front());
    for (const char* prefix : {"SLURM_", "PMI_", "PMIX_", "TORCHELASTIC_", "OMPI_COMM_WORLD_",
                               "OMPI_UNIVERSE_", "OMPI_MCA_ess", "OMPI_MCA_orte", "OMPI_MCA_pmix"}) {
      if (name.starts_with(prefix)) removed[name];
    }
  }
  return removed;
}

std::string first_host(std::string_view host_list) {
  std::string host;
  while (!host_list.empty() && host_list.front() != ',') {
    const std::size_t close = host_list.find(']');
    if (host_list.front() == '[' && close != std::string_view::npos) {
      host += host_list.substr(1, host_list.find_first_of(",-]") - 1);
      host_list.remove_prefix(close + 1);
    } else {
      host += host_list.front();
      host_list.remove_prefix(1);
    }
  }
  return host;
}

}  // namespace collsight::launch
