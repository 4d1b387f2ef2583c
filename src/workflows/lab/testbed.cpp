#include "workflows/lab/testbed.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"
#include "worker/call.hpp"
#include "worker/rank_locations.hpp"

namespace collsight::lab {
namespace {

/// A folder of LD_LIBRARY_PATH stays if it holds one of these, without which no rank could start.
constexpr std::array kNeededLibraries{"libnccl.so.2", "libcuda.so.1", "libnvidia-ml.so.1", "libmpi.so.40",
                                      "libstdc++.so.6"};

std::string needed_library_path() {
  const std::string path = launch::variable("LD_LIBRARY_PATH");
  std::vector<std::string> needed;
  for (const std::string_view folder : split(path, ':')) {
    const auto is_there = [folder](const char* library) {
      std::error_code ignored;
      return std::filesystem::exists(std::filesystem::path(folder) / library, ignored);
    };
    if (!folder.empty() && std::ranges::any_of(kNeededLibraries, is_there)) needed.emplace_back(folder);
  }
  return joined(needed, ":");
}

void set_own_variable(const std::string& name, const std::optional<std::string>& value) {
  ::unsetenv(name.c_str());
  if (value && !value->empty()) ::setenv(name.c_str(), value->c_str(), 1);
}

std::vector<const Setup*> setups_of(const Study& study) {
  std::vector<const Setup*> setups;
  for (const StudyPart& part : study.parts) {
    for (const StudyCase& each : part.cases) setups.push_back(&each.setup);
  }
  return setups;
}

void require_rank(const Setup& setup, const char* key, std::optional<int> rank, int ranks) {
  if (rank >= ranks) throw Error("{}: there is no rank {} among {}", setup.place_of(key), *rank, ranks);
}

}  // namespace

Testbed::Testbed(const Study& study, const launch::Wishes& wishes) : wishes_(wishes) {
  if (const auto launcher = launch::outer_launcher())
    throw Error("lab starts its own ranks; run it by itself, not under {}", name(launcher->kind));
  if (!wishes_.backend) wishes_.backend = study.backend;
  const std::vector<const Setup*> setups = setups_of(study);
  const auto of_ranks =
      std::ranges::find_if(setups, [](const Setup* each) { return each->workload != LabWorkload::command; });
  const bool traces = std::ranges::any_of(setups, [](const Setup* each) { return !each->range.empty(); });
  const bool needs_gpus = wishes_.backend != launch::BackendKind::mpi && (of_ranks != setups.end() || traces);
  machine_ = launch::survey_machine(!needs_gpus ? launch::Look::no_gpus
                                    : traces    ? launch::Look::everything
                                                : launch::Look::for_a_run,
                                    wishes.nccl_library);
  if (of_ranks != setups.end() && !wishes.backend && study.backend == launch::BackendKind::nccl &&
      machine_.gpus.empty() && machine_.hardware.empty()) {
    throw Error(
        "this study needs NCCL and an NVIDIA GPU, and there is none; `collsight lab mpi-tcp` needs neither");
  }
  for (const Setup* setup : setups) require_runnable(*setup);
  clean_environment(study);
  describe(of_ranks != setups.end() ? *of_ranks : nullptr);
}

launch::Placement Testbed::placement(const Setup& setup) const {
  launch::Wishes wishes = wishes_;
  wishes.ranks = setup.ranks;
  return launch::place_ranks(wishes, machine_, std::nullopt);
}

void Testbed::require_runnable(const Setup& setup) const {
  if (const std::vector<int> cpus = launch::allowed_cpus(); setup.pin_cpus > std::ssize(cpus)) {
    throw Error("{}: {} CPUs, but this process may use only {}", setup.place_of("pin_cpus"), setup.pin_cpus,
                show_ranges(cpus));
  }
  if (setup.delay_us || setup.records()) launch::required_file(launch::kSocketProbe);
  if (!setup.range.empty()) launch::required_file(launch::kKernelProbe);
  if (setup.workload == LabWorkload::command) {
    const std::string& program = setup.command.front();
    if (program.find('/') == std::string::npos ? !launch::find_program(program)
                                               : ::access(program.c_str(), X_OK) != 0)
      throw Error("{}: found no program {}", setup.place_of("command"), program);
    return;
  }
  const launch::Placement placed = placement(setup);
  launch::worker_program(placed);
  require_rank(setup, "pin_rank", setup.pin_rank, placed.ranks);
  require_rank(setup, "delay_rank", setup.delay_rank, placed.ranks);
  for (const bench::Fault& fault : setup.faults) require_rank(setup, "inject", fault.rank, placed.ranks);
  if (placed.sharing == launch::Sharing::direct &&
      (setup.delay_us || std::ranges::any_of(setup.faults, bench::is_below_kernels))) {
    throw Error(
        "{}: with --share-gpu direct no data passes a proxy thread or a socket; use --share-gpu threads",
        setup.place_of(setup.delay_us ? "delay_us" : "inject"));
  }
  if (bench::call_of_size(setup.collective, setup.sizes.front(), placed.ranks).count == 0)
    throw Error("{}: too small to give each of {} ranks an element", setup.place_of("size"), placed.ranks);
  if (machine_.memory && placed.backend == launch::BackendKind::mpi &&
      setup.sizes.back() > *machine_.memory / 2 / static_cast<Bytes>(placed.ranks)) {
    throw Error("{}: two buffers of that for each of {} ranks do not fit in {}", setup.place_of("size"),
                placed.ranks, show_bytes(*machine_.memory));
  }
}

void Testbed::clean_environment(const Study& study) {
  // NCCL would otherwise take settings from ~/.nccl.conf.
  launch::Variables changes{{"LD_PRELOAD", std::nullopt},
                            {"LD_LIBRARY_PATH", needed_library_path()},
                            {"NCCL_CONF_FILE", "/dev/null"}};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(split(*entry, '=').front());
    if (name.starts_with("NCCL_") || name.starts_with("TORCH_NCCL_") || name.starts_with("COLLSIGHT_"))
      changes.try_emplace(name);
  }
  changes.erase("COLLSIGHT_CUPTI");
  std::vector<std::string> kept;
  for (const std::string& name : study.kept) {
    changes.erase(name);
    if (!launch::variable(name).empty()) kept.push_back(name);
  }
  for (const auto& [name, value] : changes) set_own_variable(name, value);
  for (const char* name : {"LD_PRELOAD", "LD_LIBRARY_PATH"}) loader_[name] = launch::variable(name);
  description_["kept_variables"] = joined(kept, ",");
  description_["ld_library_path"] = launch::variable("LD_LIBRARY_PATH");
}

void Testbed::describe(const Setup* of_ranks) {
  description_["hostname"] = bench::host_place().location.host;
  description_["allowed_cpus"] = show_ranges(launch::allowed_cpus());
  if (of_ranks != nullptr) {
    const launch::Placement placed = placement(*of_ranks);
    description_["backend"] = name(placed.backend);
    description_["ranks"] = std::to_string(placed.ranks);
    if (placed.sharing) description_["share_gpu"] = name(*placed.sharing);
    if (placed.backend == launch::BackendKind::nccl) {
      description_["nccl_runtime"] = machine_.nccl.version;
      description_["nccl_library"] = machine_.nccl.path;
      description_["gpu"] = machine_.gpus.front().name;
    }
  }
  std::erase_if(description_, [](const auto& entry) { return entry.second.empty(); });
}

launch::Variables Testbed::enter(const Setup& setup, const std::filesystem::path& recording) const {
  launch::Variables variables = setup.environment;
  for (const auto& [name, usual] : loader_) {
    const auto own = variables.extract(name);
    set_own_variable(name, own ? own.mapped() : usual);
  }
  if (!setup.pin_threads.empty() || setup.looks > 0 || setup.records())
    variables.try_emplace("NCCL_SET_THREAD_NAME", "1");
  if (!recording.empty()) {
    variables.try_emplace("COLLSIGHT_DIR", recording.string());
    variables.try_emplace("COLLSIGHT_LEVEL", setup.records() ? "steps" : "ops");
  }
  variables.try_emplace(
      "NCCL_PROFILER_PLUGIN",
      setup.records() ? std::optional(launch::required_file(launch::kNcclProbe).string()) : std::nullopt);
  if (!setup.range.empty()) {
    variables["CUDA_INJECTION64_PATH"] = variables["NVTX_INJECTION64_PATH"] =
        launch::required_file(launch::kKernelProbe);
    if (machine_.cupti.usable() && launch::variable("COLLSIGHT_CUPTI").empty())
      variables.try_emplace("COLLSIGHT_CUPTI", machine_.cupti.path);
  }
  return variables;
}

}  // namespace collsight::lab
