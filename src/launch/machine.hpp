// What this machine has for running ranks. A worker loads the driver and the libraries and reports back, so
// that a broken one cannot crash or hang collsight.
#pragma once

#include <sched.h>
#include <filesystem>
#include <optional>

#include "base/units.hpp"

namespace collsight::launch {

/// Under the folder above collsight's own.
constexpr const char* kMpiWorker = "libexec/collsight-mpi-worker";
constexpr const char* kNcclWorker = "libexec/collsight-nccl-worker";
constexpr const char* kNcclProbe = "lib/libnccl-profiler-collsight.so";
constexpr const char* kSocketProbe = "lib/libcollsight-socket.so";
constexpr const char* kKernelProbe = "lib/libcollsight-cupti.so";

/// `installed_path`, if that file exists.
std::optional<std::filesystem::path> installed(const char* relative);
/// The same, or an error that says how to get it.
std::filesystem::path required_file(const std::string& relative);

std::vector<int> cpus_in(const cpu_set_t& set);
/// Those that this process may run on, rising.
std::vector<int> allowed_cpus();

struct Gpu {
  std::string name;
  std::string uuid;
  std::string pci;
  Bytes memory = 0;
  int capability = 0;  ///< The major compute capability: 9 for Hopper.
};

/// A library that loads, or why none does.
struct Library {
  std::string path;
  std::string version;
  std::string problem;

  [[nodiscard]] bool usable() const { return problem.empty() && !path.empty(); }
  /// 22809 for "2.28.9"; 0 if it is unknown.
  [[nodiscard]] int version_code() const;
};

struct Machine {
  /// What shows that there are NVIDIA GPUs, with or without a driver: PCI addresses, or else device files.
  std::vector<std::string> hardware;
  Library driver;         ///< Its version is the newest CUDA that it serves.
  std::vector<Gpu> gpus;  ///< Those that CUDA lets this process use.
  Library nccl;
  Library cupti;
  int cpus = 0;                 ///< That this process may run on.
  std::optional<Bytes> memory;  ///< Available now.
};

enum class Look : std::uint8_t {
  no_gpus,     ///< CPUs, memory and `hardware` only.
  for_a_run,   ///< The driver too, and NCCL if there is a GPU.
  everything,  ///< NCCL and CUPTI in any case.
};

/// COLLSIGHT_SYSTEM_ROOT stands for "/" in looking for hardware.
Machine survey_machine(Look look, const std::string& chosen_nccl = {});

/// What to give `dlopen`, best first: files that exist, and bare names for the loader's own search. `chosen`,
/// or else COLLSIGHT_NCCL_LIBRARY, is the only candidate for NCCL if it is given.
std::vector<std::string> nccl_candidates(const std::string& chosen);
std::vector<std::string> cupti_candidates();

}  // namespace collsight::launch
