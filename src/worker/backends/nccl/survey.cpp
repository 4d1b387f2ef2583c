#include "worker/backends/nccl/survey.hpp"

#include <cstdint>
#include <filesystem>

#include "base/text.hpp"
#include "worker/backends/nccl/nccl_api.hpp"

namespace collsight::bench {
namespace {

std::string found_lines(const SharedLibrary& library, const std::string& version) {
  return fmt::format("path\t{}\nversion\t{}\n",
                     std::filesystem::absolute(library.path()).lexically_normal().string(), version);
}

std::string problem_line(std::string_view problem) {
  return fmt::format("problem\t{}\n", printable(problem));
}

std::string gpu_line(const Cuda& cuda, int device) {
  std::array<unsigned char, 16> bytes{};
  int capability = 0;
  std::size_t memory = 0;
  cuda.check(cuda.device_uuid(&bytes, device), "cuDeviceGetUuid");
  cuda.check(cuda.device_attribute(&capability, Cuda::kCapabilityMajor, device), "cuDeviceGetAttribute");
  cuda.check(cuda.device_memory(&memory, device), "cuDeviceTotalMem");
  std::string uuid = "GPU";
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const bool begins_group = at == 0 || at == 4 || at == 6 || at == 8 || at == 10;
    uuid += fmt::format("{}{:02x}", begins_group ? "-" : "", bytes.at(at));
  }
  return fmt::format("gpu\t{}\t{}\t{}\t{}\t{}\n", printable(cuda.name_of(device)), uuid, cuda.pci_of(device),
                     memory, capability);
}

std::string survey_driver() {
  std::string answer;
  try {
    const Cuda cuda;
    answer = found_lines(cuda.library, cuda.version());
    cuda.check(cuda.init(0), "cuInit");
    int count = 0;
    cuda.check(cuda.device_count(&count), "cuDeviceGetCount");
    std::string gpus;
    for (int ordinal = 0; ordinal < count; ++ordinal) gpus += gpu_line(cuda, cuda.device_numbered(ordinal));
    return answer + gpus;
  } catch (const Error& error) {
    return answer + problem_line(error.what());
  }
}

std::string cupti_version(const SharedLibrary& cupti) {
  int (*get_version)(std::uint32_t*) = nullptr;
  cupti.bind("cuptiGetVersion", get_version);
  std::uint32_t version = 0;
  if (get_version(&version) != 0) throw Error("{}: cuptiGetVersion failed", cupti.path());
  return fmt::format("interface {}", version);
}

}  // namespace

std::string survey(const std::string& subject, std::span<const std::string> candidates) {
  if (subject == "driver") return survey_driver();
  std::string problem;
  for (const std::string& candidate : candidates) {
    try {
      const SharedLibrary library(candidate);
      return found_lines(library, subject == "nccl" ? Nccl(library).version() : cupti_version(library));
    } catch (const Error& error) {
      // A file that exists and does not load says more than a name that the loader does not know.
      if (problem.empty() || (candidate.starts_with('/') && !problem.starts_with('/')))
        problem = error.what();
    }
  }
  return problem_line(problem);
}

}  // namespace collsight::bench
