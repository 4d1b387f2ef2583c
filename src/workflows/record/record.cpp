#include "workflows/record/record.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launch/machine.hpp"
#include "probes/writer/environment.hpp"

namespace collsight::cli {
namespace {

/// NCCL cuts a plugin's path after this many characters.
constexpr std::size_t kLongestPluginPath = 254;

void export_variable(const char* name, const std::string& value) { ::setenv(name, value.c_str(), 1); }

std::string probe_library(const std::string& name) { return launch::required_file("lib/" + name); }

void prepare_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error || ::access(folder.c_str(), W_OK | X_OK) != 0) {
    throw Error("{}: cannot record there: {}; choose another folder with -o", folder.string(),
                error ? error.message() : last_system_error());
  }
}

void load_nccl_probe() {
  const std::string plugin = probe_library("libnccl-profiler-collsight.so");
  if (plugin.size() > kLongestPluginPath) {
    throw Error("{}: NCCL cannot load a path this long; move collsight to a shorter one", plugin);
  }
  const std::string theirs = record::variable("NCCL_PROFILER_PLUGIN");
  const bool is_ours = theirs == "collsight" || theirs.ends_with("libnccl-profiler-collsight.so");
  if (!theirs.empty() && lowered(theirs) != "none" && !is_ours)
    export_variable("COLLSIGHT_NEXT_PROFILER", theirs);
  export_variable("NCCL_PROFILER_PLUGIN", plugin);
  // Service threads and socket helpers can be told only by their names.
  ::setenv("NCCL_SET_THREAD_NAME", "1", 0);
}

void load_kernel_probe() {
  const std::string probe = probe_library("libcollsight-cupti.so");
  for (const char* name : {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"}) {
    const std::string theirs = record::variable(name);
    if (!theirs.empty() && theirs != probe) {
      throw Error("--gpu-kernels: {} already names {}, and CUDA takes one tool; unset it or drop the option",
                  name, theirs);
    }
    export_variable(name, probe);
  }
}

void load_socket_probe() {
  const std::string probe = probe_library("libcollsight-socket.so");
  if (probe.find_first_of(" :") != std::string::npos) {
    throw Error("--sockets: LD_PRELOAD cannot hold {}; move collsight to a path with no space or colon",
                probe);
  }
  const std::string theirs = record::variable("LD_PRELOAD");
  export_variable("LD_PRELOAD", theirs.empty() ? probe : theirs + ':' + probe);
}

}  // namespace

void set_probe_variables(const ProbeChoice& choice) {
  load_nccl_probe();
  if (choice.gpu_kernels) load_kernel_probe();
  if (choice.sockets) load_socket_probe();
  prepare_folder(choice.folder);
  export_variable("COLLSIGHT_DIR", std::filesystem::absolute(choice.folder));
  if (!choice.level.empty()) export_variable("COLLSIGHT_LEVEL", choice.level);
  if (choice.sample) export_variable("COLLSIGHT_SAMPLE", std::to_string(*choice.sample));
}

}  // namespace collsight::cli
