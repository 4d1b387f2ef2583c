#include "probes/cupti/api.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "probes/cupti/redirect.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::cupti {
namespace {

/// CUPTI's versions are small numbers up to CUDA 12, and follow CUDA's own since 13.0. This is CUDA 11.2's:
/// the two before it crash the job on an H100.
constexpr std::uint32_t kOldestVersion = 15;
/// CUDA 11.8's. Older ones report success on an H100, and then give no records.
constexpr std::uint32_t kFirstHopperVersion = 18;
constexpr std::uint32_t kFirstUnknownVersion = 140000;
constexpr int kOldestCuda = 11;
constexpr int kNewestCuda = 13;

int driver_major_version() {
  void* driver = ::dlopen("libcuda.so.1", RTLD_LAZY);
  auto* ask =
      driver == nullptr ? nullptr : reinterpret_cast<int (*)(int*)>(::dlsym(driver, "cuDriverGetVersion"));
  int version = 0;
  return ask != nullptr && ask(&version) == 0 ? std::min(version / 1000, kNewestCuda) : kNewestCuda;
}

std::vector<std::string> library_candidates() {
  for (std::string& path : loaded_libraries()) {
    if (path.find("libcupti", path.rfind('/') + 1) != std::string::npos) return {std::move(path)};
  }
  if (std::string chosen = record::variable("COLLSIGHT_CUPTI"); !chosen.empty()) return {std::move(chosen)};

  std::vector<std::string> candidates;
  for (int major = driver_major_version(); major > kOldestCuda; --major) {
    candidates.push_back("libcupti.so." + std::to_string(major));
  }
  for (const std::string& root : {record::variable("CUDA_HOME"), std::string("/usr/local/cuda")}) {
    if (root.empty()) continue;
    for (const char* folder : {"/lib64", "/extras/CUPTI/lib64", "/lib"})
      candidates.push_back(root + folder + "/libcupti.so");
  }
  candidates.emplace_back("libcupti.so");
  return candidates;
}

void* open_cupti() {
  for (const std::string& candidate : library_candidates()) {
    if (void* library = ::dlopen(candidate.c_str(), RTLD_LAZY)) return library;
  }
  throw std::runtime_error("cannot load CUPTI; set COLLSIGHT_CUPTI to the path of libcupti.so");
}

}  // namespace

void Api::check(CuptiResult result, const std::string& action) const {
  if (result == CuptiResult::success) return;
  const char* reason = nullptr;
  get_result_string(result, &reason);
  throw std::runtime_error("CUPTI cannot " + action + ": " +
                           (reason != nullptr ? reason : "no reason given"));
}

Api load_api() {
  void* library = open_cupti();
  const auto need = [library]<class Function>(Function*& function, const std::string& name) {
    function = reinterpret_cast<Function*>(::dlsym(library, name.c_str()));
    if (function == nullptr)
      throw std::runtime_error("this CUPTI lacks " + name + "; use that of CUDA 11.2 to 13");
  };
  Api api{};
  need(api.get_version, "cuptiGetVersion");
  need(api.get_result_string, "cuptiGetResultString");
  need(api.get_timestamp, "cuptiGetTimestamp");
  need(api.subscribe, "cuptiSubscribe");
  need(api.unsubscribe, "cuptiUnsubscribe");
  need(api.register_callbacks, "cuptiActivityRegisterCallbacks");
  need(api.enable, "cuptiActivityEnable");
  need(api.disable, "cuptiActivityDisable");
  need(api.enable_latency_timestamps, "cuptiActivityEnableLatencyTimestamps");
  need(api.flush_all, "cuptiActivityFlushAll");
  need(api.get_next_record, "cuptiActivityGetNextRecord");
  need(api.get_dropped, "cuptiActivityGetNumDroppedRecords");
  need(api.finalize, "cuptiFinalize");
  api.register_timestamp = reinterpret_cast<CuptiResult (*)(Timestamp*)>(
      ::dlsym(library, "cuptiActivityRegisterTimestampCallback"));

  std::uint32_t version = 0;
  api.check(api.get_version(&version), "give its version");
  if (version < kOldestVersion || version >= kFirstUnknownVersion) {
    throw std::runtime_error("CUPTI version " + std::to_string(version) +
                             " is not supported; use that of CUDA 11.2 to 13");
  }
  if (version < kFirstHopperVersion) {
    record::warn_once(
        "old cupti",
        "this CUPTI sees no kernels on Hopper or newer GPUs; there, use that of CUDA 11.8 or later");
  }
  return api;
}

}  // namespace collsight::cupti
