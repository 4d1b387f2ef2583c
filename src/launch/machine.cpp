#include "launch/machine.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launch/child.hpp"
#include "launch/interrupt.hpp"
#include "launch/libraries.hpp"
#include "launch/temporary_folder.hpp"

namespace collsight::launch {
namespace {

/// Without persistence mode, the driver takes a second or more to wake each GPU.
constexpr std::chrono::seconds kLongestSurvey{45};
constexpr Bytes kLongestSurveyFile = Bytes{1} << 20U;
constexpr std::string_view kNvidiaVendor = "0x10de";
/// Display controllers. NVIDIA's vendor id is also on bridges, NVSwitches and audio functions.
constexpr std::string_view kDisplayClass = "0x03";

std::string first_word_of(const std::filesystem::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

std::vector<std::string> nvidia_hardware() {
  const std::string chosen_root = variable("COLLSIGHT_SYSTEM_ROOT");
  const std::filesystem::path root = chosen_root.empty() ? "/" : chosen_root;
  std::vector<std::string> found;
  std::error_code ignored;
  for (const auto& device : std::filesystem::directory_iterator(root / "sys/bus/pci/devices", ignored)) {
    if (first_word_of(device.path() / "vendor") == kNvidiaVendor &&
        first_word_of(device.path() / "class").starts_with(kDisplayClass)) {
      found.push_back(device.path().filename());
    }
  }
  // A sandbox may hide the PCI bus.
  if (found.empty()) {
    for (const auto& device : std::filesystem::directory_iterator(root / "dev", ignored)) {
      const std::string name = device.path().filename();
      if (name.starts_with("nvidia") && to_number<unsigned>(name.substr(6))) found.push_back("/dev/" + name);
    }
  }
  std::ranges::sort(found);
  return found;
}

int allowed_cpu_count() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::thread::hardware_concurrency());
}

std::optional<Bytes> available_memory() {
  std::ifstream figures("/proc/meminfo");
  for (std::string word; figures >> word;) {
    if (Bytes kib = 0; word == "MemAvailable:" && figures >> kib) return kib << 10U;
  }
  return std::nullopt;
}

/// The worker's answer about `subject`: lines of fields with tabs between. It throws what went wrong.
std::string ask_worker(const std::string& subject, const std::vector<std::string>& candidates) {
  const TemporaryFolder folder;
  Invocation survey{.program = installed_path(kNcclWorker),
                    .arguments = {"--survey", subject, folder.path() / "answer"},
                    .log = folder.path() / "log"};
  survey.arguments.insert(survey.arguments.end(), candidates.begin(), candidates.end());
  const std::optional<Exit> exit = Child(survey).wait(kLongestSurvey);
  if (!exit) throw Error("loading it did not finish in {}", show_time(kLongestSurvey));
  if (exit->clean()) return read_file(folder.path() / "answer", kLongestSurveyFile);
  throw Error("the process that loaded it {}", show_exit(*exit));
}

Library survey_library(const std::string& subject, const std::vector<std::string>& candidates,
                       std::vector<Gpu>& gpus) {
  Library library;
  try {
    const std::string answer = ask_worker(subject, candidates);
    for (const std::string_view line : split(answer, '\n')) {
      const std::vector<std::string_view> fields = split(line, '\t');
      const auto field = [&fields](std::size_t at) {
        return std::string(at < fields.size() ? fields[at] : "");
      };
      if (field(0) == "path") library.path = field(1);
      if (field(0) == "version") library.version = field(1);
      if (field(0) == "problem") library.problem = field(1);
      if (field(0) == "gpu")
        gpus.push_back({field(1), field(2), field(3), to_number<Bytes>(field(4)).value_or(0),
                        to_number<int>(field(5)).value_or(0)});
    }
  } catch (const Error& error) {
    // Ctrl-C cuts the wait short, which is no fault of the library's.
    honour_interruption();
    library.problem = error.what();
  }
  return library;
}

}  // namespace

std::optional<std::filesystem::path> installed(const char* relative) {
  std::filesystem::path path = installed_path(relative);
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored)) return path;
  return std::nullopt;
}

std::filesystem::path required_file(const std::string& relative) {
  if (const std::optional<std::filesystem::path> path = installed(relative.c_str())) return *path;
  throw Error("{}: missing; {}build collsight again, or copy its lib and libexec folders along with bin",
              installed_path(relative).string(),
              relative == kMpiWorker ? "install Open MPI (Debian and Ubuntu: libopenmpi-dev) and " : "");
}

Machine survey_machine(Look look, const std::string& chosen_nccl) {
  Machine machine{.hardware = nvidia_hardware(), .cpus = allowed_cpu_count(), .memory = available_memory()};
  if (look == Look::no_gpus) return machine;
  machine.driver = survey_library("driver", {}, machine.gpus);
  if (look == Look::for_a_run && machine.gpus.empty()) return machine;
  const LibraryCandidates candidates = library_candidates(chosen_nccl);
  machine.nccl = survey_library("nccl", candidates.nccl, machine.gpus);
  if (look == Look::everything) machine.cupti = survey_library("cupti", candidates.cupti, machine.gpus);
  return machine;
}

}  // namespace collsight::launch
