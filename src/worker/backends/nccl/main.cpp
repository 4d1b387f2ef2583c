// The NCCL worker. Its own mode tries the driver or a library on behalf of `launch::survey_machine`.
#include <cstdint>
#include <filesystem>

#include "base/text.hpp"
#include "launch/survey.hpp"
#include "worker/backends/nccl/nccl_api.hpp"
#include "worker/backends/nccl/nccl_world.hpp"
#include "worker/modes/modes.hpp"

namespace collsight::bench {
namespace {

launch::Library found(const SharedLibrary& library, const std::string& version) {
  return {std::filesystem::absolute(library.path()).lexically_normal(), version};
}

launch::Gpu describe_gpu(const Cuda& cuda, int device) {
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
  return {printable(cuda.name_of(device)), uuid, cuda.pci_of(device), memory, capability};
}

launch::SurveyAnswer survey_driver() {
  launch::SurveyAnswer answer;
  try {
    const Cuda cuda;
    answer.library = found(cuda.library, cuda.version());
    cuda.check(cuda.init(0), "cuInit");
    int count = 0;
    cuda.check(cuda.device_count(&count), "cuDeviceGetCount");
    for (int ordinal = 0; ordinal < count; ++ordinal)
      answer.gpus.push_back(describe_gpu(cuda, cuda.device_numbered(ordinal)));
  } catch (const Error& error) {
    answer.library.problem = printable(error.what());
    answer.gpus.clear();
  }
  return answer;
}

std::string cupti_version(const SharedLibrary& cupti) {
  int (*get_version)(std::uint32_t*) = cupti.require("cuptiGetVersion");
  std::uint32_t version = 0;
  if (get_version(&version) != 0) throw Error("{}: cuptiGetVersion failed", cupti.path());
  return fmt::format("interface {}", version);
}

launch::SurveyAnswer survey_library(const launch::SurveyTask& task) {
  std::string problem;
  for (const std::string& candidate : task.candidates) {
    try {
      const SharedLibrary library(candidate);
      return {found(library, task.subject == "nccl" ? Nccl(library).version() : cupti_version(library))};
    } catch (const Error& error) {
      // A file that exists and does not load says more than a name that the loader does not know.
      if (problem.empty() || (candidate.starts_with('/') && !problem.starts_with('/')))
        problem = error.what();
    }
  }
  return {{.problem = printable(problem)}};
}

void run_survey(const launch::SurveyTask& task, OwnRanks& /*ranks*/) {
  launch::write_encoded(task.answer, task.subject == "driver" ? survey_driver() : survey_library(task));
}

}  // namespace
}  // namespace collsight::bench

int main(int argc, char** argv) {
  using namespace collsight::bench;
  return run_tasks(argc, argv, open_nccl_world, WorkerMode(run_survey));
}
