#include "launch/machine.hpp"

#include <climits>
#include <cstring>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launch/child.hpp"
#include "launch/interrupt.hpp"
#include "launch/survey.hpp"
#include "probes/writer/system_files.hpp"

namespace collsight::launch {
namespace {

/// Without persistence mode, the driver takes a second or more to wake each GPU.
constexpr std::chrono::seconds kLongestSurvey{45};
constexpr std::string_view kNvidiaVendor = "0x10de";
/// Display controllers. NVIDIA's vendor id is also on bridges, NVSwitches and audio functions.
constexpr std::string_view kDisplayClass = "0x03";

std::vector<std::string> nvidia_hardware() {
  const std::string root = variable("COLLSIGHT_SYSTEM_ROOT");
  const std::string bus = root + "/sys/bus/pci/devices/";
  std::vector<std::string> found = record::names_in(bus);
  std::erase_if(found, [&bus](const std::string& device) {
    return record::read_text(bus + device + "/vendor") != kNvidiaVendor ||
           !record::read_text(bus + device + "/class").starts_with(kDisplayClass);
  });
  if (!found.empty()) return found;
  // A sandbox may hide the PCI bus.
  for (const std::string& name : record::names_in(root + "/dev")) {
    if (name.starts_with("nvidia") && to_number<unsigned>(name.substr(6))) found.push_back("/dev/" + name);
  }
  return found;
}

std::optional<Bytes> available_memory() {
  const std::string figures = record::read_text("/proc/meminfo");
  const auto kib = record::number_in(split(record::value_of(figures, "MemAvailable:"), ' ').front());
  return kib ? std::optional(*kib << 10U) : std::nullopt;
}

SurveyAnswer survey(const std::string& subject, const std::vector<std::string>& candidates) try {
  const TemporaryFolder folder;
  const SurveyTask task{subject, candidates, folder.path() / "answer"};
  write_encoded(folder.path() / "task.json", TaskFile{.tasks = {encoded(task)}});
  const std::optional<Exit> exit =
      Child({installed_path(kNcclWorker), {folder.path() / "task.json"}}).wait(kLongestSurvey);
  if (!exit) throw Error("loading it did not finish in {}", show_time(kLongestSurvey));
  if (!exit->clean()) throw Error("the process that loaded it {}", show_exit(*exit));
  return read_encoded<SurveyAnswer>(task.answer);
} catch (const Error& error) {
  // Ctrl-C cuts the wait short, which is no fault of the library's.
  honour_interruption();
  return {{.problem = error.what()}};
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

std::vector<int> cpus_in(const cpu_set_t& set) {
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

std::vector<int> allowed_cpus() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    // The machine has more CPUs than the set holds.
    std::memset(&allowed, UCHAR_MAX, sizeof allowed);
  }
  return cpus_in(allowed);
}

int Library::version_code() const {
  int code = 0;
  for (const std::string_view part : split(version, '.'))
    code = code * 100 + to_number<int>(part).value_or(0);
  return code;
}

Machine survey_machine(Look look, const std::string& chosen_nccl) {
  Machine machine{.hardware = nvidia_hardware(),
                  .cpus = static_cast<int>(allowed_cpus().size()),
                  .memory = available_memory()};
  if (look == Look::no_gpus) return machine;
  const SurveyAnswer driver = survey("driver", {});
  machine.driver = driver.library;
  machine.gpus = driver.gpus;
  if (look == Look::for_a_run && machine.gpus.empty()) return machine;
  machine.nccl = survey("nccl", nccl_candidates(chosen_nccl)).library;
  if (look == Look::everything) machine.cupti = survey("cupti", cupti_candidates()).library;
  return machine;
}

}  // namespace collsight::launch
