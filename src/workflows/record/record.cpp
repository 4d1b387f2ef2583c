#include "workflows/record/record.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "launch/machine.hpp"
#include "probes/format/level.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/leftovers.hpp"
#include "workflows/record/stacks/stack_watch.hpp"

namespace collsight::record {
namespace {

/// NCCL cuts a plugin's path after this many characters.
constexpr std::size_t kLongestPluginPath = 254;

bool names_a_level(std::string_view text) { return format::level_named(trimmed(text)).has_value(); }

void export_variable(const char* name, const std::string& value) { ::setenv(name, value.c_str(), 1); }

void prepare_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error || ::access(folder.c_str(), W_OK | X_OK) != 0) {
    throw Error("{}: cannot record there: {}; choose another folder with -o", folder.string(),
                error ? error.message() : last_system_error());
  }
}

void load_nccl_probe() {
  const std::string plugin = launch::required_file(launch::kNcclProbe);
  if (plugin.size() > kLongestPluginPath) {
    throw Error("{}: NCCL cannot load a path this long; move collsight to a shorter one", plugin);
  }
  const std::string theirs = variable("NCCL_PROFILER_PLUGIN");
  const bool is_ours = theirs == "collsight" || theirs.ends_with("libnccl-profiler-collsight.so");
  if (!theirs.empty() && lowered(theirs) != "none" && !is_ours)
    export_variable("COLLSIGHT_NEXT_PROFILER", theirs);
  export_variable("NCCL_PROFILER_PLUGIN", plugin);
  // Service threads and socket helpers can be told only by their names.
  ::setenv("NCCL_SET_THREAD_NAME", "1", 0);
}

void load_kernel_probe() {
  const std::string probe = launch::required_file(launch::kKernelProbe);
  for (const char* name : {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"}) {
    const std::string theirs = variable(name);
    if (!theirs.empty() && theirs != probe) {
      throw Error("--gpu-kernels: {} already names {}, and CUDA takes one tool; unset it or drop the option",
                  name, theirs);
    }
    export_variable(name, probe);
  }
}

void load_socket_probe() {
  const std::string probe = launch::required_file(launch::kSocketProbe);
  if (probe.find_first_of(" :") != std::string::npos) {
    throw Error("--sockets: LD_PRELOAD cannot hold {}; move collsight to a path with no space or colon",
                probe);
  }
  const std::string theirs = variable("LD_PRELOAD");
  export_variable("LD_PRELOAD", theirs.empty() ? probe : theirs + ':' + probe);
}

}  // namespace

RecordedJob record_job(const ProbeChoice& choice, const std::vector<std::string>& command,
                       const std::function<void()>& while_recording) {
  load_nccl_probe();
  if (choice.gpu_kernels) load_kernel_probe();
  if (choice.sockets) load_socket_probe();
  prepare_folder(choice.folder);
  export_variable("COLLSIGHT_DIR", std::filesystem::absolute(choice.folder));
  if (!choice.level.empty()) export_variable("COLLSIGHT_LEVEL", choice.level);
  if (choice.sample) export_variable("COLLSIGHT_SAMPLE", std::to_string(*choice.sample));

  JobWatch watch(choice.folder);
  std::optional<StackWatch> stacks;
  const ForegroundEnd end = run_in_foreground(command, [&](pid_t job) {
    watch.look(job);
    if (!watch.recorded()) return;
    if (!stacks && !choice.no_stacks) stacks.emplace(job, choice.folder);
    while_recording();
  });
  stacks.reset();
  clear_leftovers(std::filesystem::absolute(choice.folder));
  return {end, watch.recorded() ? std::nullopt : std::optional(watch.why_nothing(command.front()))};
}

void request_level(const std::filesystem::path& folder, const std::string& level) {
  if (!std::filesystem::is_directory(folder))
    throw Error("{}: no such folder; give -o the one that the job records into", folder.string());
  require_replaceable(folder / "level", {.name = "a level", .passes = names_a_level});
  write_file(folder / "level", level + '\n');
}

}  // namespace collsight::record
