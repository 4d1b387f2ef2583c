#include "workflows/record/job_watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <vector>

#include "probes/format/fields.hpp"
#include "probes/format/layout.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/system_files.hpp"

namespace collsight::record {
namespace {

namespace fs = std::filesystem;

/// Programs whose work goes on in processes that do not inherit this one's environment.
constexpr std::array kRemoteLaunchers{"mpirun",    "mpiexec",     "srun",    "sbatch",
                                      "ssh",       "pdsh",        "docker",  "podman",
                                      "apptainer", "singularity", "kubectl", "deepspeed"};

std::set<std::string> segments_of(const fs::path& folder, std::initializer_list<const char*> probes) {
  std::set<std::string> names;
  for (const std::string& name : names_in(folder)) {
    // The probe comes before the writer, the number and the suffix. A job or a host may have any name.
    const std::vector<std::string_view> parts = split(name, '.');
    if (name.ends_with(format::kSegmentSuffix) && parts.size() >= 4 &&
        std::ranges::count(probes, parts.end()[-4]) > 0)
      names.insert(name);
  }
  return names;
}

std::set<std::string> rank_segments(const fs::path& folder) { return segments_of(folder, {"nccl", "mpi"}); }

/// Empty once the process has gone.
std::vector<std::string> process_file(pid_t process, const char* name, char separator) {
  std::ifstream file(fmt::format("/proc/{}/{}", process, name));
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line, separator);) lines.push_back(line);
  return lines;
}

/// The file's name need not give a version, but an NCCL that takes plugins holds their symbol's name.
bool lacks_profiler_interface(const std::string& library) {
  std::ifstream file(library, std::ios::binary);
  if (!file) return false;
  for (std::string text; std::getline(file, text, '\0');) {
    if (text.find("ncclProfiler_v") != std::string::npos) return false;
  }
  return true;
}

}  // namespace

JobWatch::JobWatch(fs::path folder)
    : folder_(std::move(folder)),
      earlier_(rank_segments(folder_)),
      earlier_under_rccl_(segments_of(folder_, {format::kRcclProbe})) {}

void JobWatch::look(pid_t job) {
  recording_ = recorded();
  if (recording_) return;
  for (const pid_t process : descendants_.of(job)) look_at(process);
}

void JobWatch::look_at(pid_t process) {
  bool has_nccl = false;
  for (const std::string& mapping : process_file(process, "maps", '\n')) {
    if (mapping.find("/libnccl-profiler-collsight.so") != std::string::npos) plugin_loaded_ = true;
    if (mapping.find("/libnccl.so") == std::string::npos) continue;
    has_nccl = true;
    nccl_ = mapping.substr(mapping.find('/'));
  }
  if (!has_nccl) return;
  const std::vector<std::string> variables = process_file(process, "environ", '\0');
  for (const char* name : {"NCCL_PROFILER_PLUGIN", "COLLSIGHT_DIR"}) {
    const std::string ours = fmt::format("{}={}", name, variable(name));
    if (!variables.empty() && std::ranges::count(variables, ours) == 0) variables_lost_ = true;
  }
}

bool JobWatch::recorded() const {
  return recording_ || !std::ranges::includes(earlier_, rank_segments(folder_));
}

NoRecording JobWatch::why_nothing(const fs::path& program) const {
  using enum NoRecording::Reason;
  if (!std::ranges::includes(earlier_under_rccl_, segments_of(folder_, {format::kRcclProbe}))) return {rccl};
  if (!nccl_.empty() && lacks_profiler_interface(nccl_)) return {old_nccl, nccl_};
  if (variables_lost_) return {variables_lost};
  if (plugin_loaded_) return {no_new_file, folder_};
  if (!nccl_.empty()) return {no_communicator, nccl_};
  const std::string name = program.filename();
  return {std::ranges::count(kRemoteLaunchers, name) != 0 ? ranks_elsewhere : no_nccl, name};
}

}  // namespace collsight::record
