#include "probes/writer/environment.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <filesystem>

#include "base/secrets.hpp"
#include "probes/writer/system_files.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::record {
namespace {

/// Innermost launcher first: torchrun under mpirun or srun inherits their variables.
constexpr std::array<std::pair<const char*, const char*>, 5> kRankVariables{{
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_NTASKS"},
    {"PMIX_RANK", "PMIX_SIZE"},
}};

std::optional<int> count_variable(const char* name) {
  const std::optional<int> count = to_number<int>(variable(name));
  return count >= 0 ? count : std::nullopt;
}

/// The variables of the innermost launcher that started this process as a rank.
const std::pair<const char*, const char*>* rank_variables() {
  // Slurm gives a batch script the variables of task 0 of the whole allocation, though it started no others.
  const bool batch_script = variable("ENVIRONMENT") == "BATCH" && variable("SLURM_STEP_ID").empty();
  for (const auto& names : kRankVariables) {
    if (batch_script && std::string_view(names.first) == "SLURM_PROCID") continue;
    if (count_variable(names.first)) return &names;
  }
  return nullptr;
}

std::string normalised(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return in_lower_case(std::move(text));
}

std::optional<std::uint64_t> scaled_number(const std::string& text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) return std::nullopt;
  std::string_view suffix(end);
  if (suffix.empty()) return number;
  const std::size_t power = std::string_view("kmgt").find(suffix.front());
  suffix.remove_prefix(1);
  if (power == std::string_view::npos || (!suffix.empty() && suffix != "b" && suffix != "ib"))
    return std::nullopt;
  const std::size_t shift = 10 * (power + 1);
  return number <= UINT64_MAX >> shift ? std::optional(number << shift) : std::nullopt;
}

std::string job_id() {
  for (const char* name :
       {"COLLSIGHT_JOB", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE"}) {
    if (std::string id = variable(name); !id.empty() && id != "none") return id;
  }
  return {};
}

/// Containers on one host share its monotonic clock, unless they have a time namespace.
std::string clock_identity() {
  std::error_code ignored;
  return host_name() + "/" + boot_id() + "/" +
         std::filesystem::read_symlink("/proc/self/ns/time", ignored).string();
}

/// Tells apart processes with one id, as in a container that is started again.
std::string start_time() {
  constexpr std::size_t kPlaceAfterName = 19;
  const std::string status = read_text("/proc/self/stat");
  const auto figures = pieces(std::string_view(status).substr(status.rfind(')') + 1), ' ');
  return figures.size() > kPlaceAfterName ? std::string(figures[kPlaceAfterName]) : "";
}

}  // namespace

std::string variable(const std::string& name, const char* fallback) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr && *value != '\0' ? value : fallback;
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string boot_id() { return read_text("/proc/sys/kernel/random/boot_id"); }

std::string recording_folder() {
  const std::string folder = variable("COLLSIGHT_DIR", "collsight-recording");
  std::error_code error;
  const std::filesystem::path path = std::filesystem::absolute(folder, error);
  return error ? folder : path.string();
}

format::Level requested_level() {
  const std::string text = variable("COLLSIGHT_LEVEL");
  if (const auto level = format::level_named(normalised(text))) return *level;
  if (!text.empty()) {
    warn_once("COLLSIGHT_LEVEL", "COLLSIGHT_LEVEL is \"" + text +
                                     "\"; expected ops, launches, kernels or steps; recording at launches");
  }
  return format::kDefaultLevel;
}

std::uint64_t number_variable(const char* name, std::uint64_t fallback, std::uint64_t least,
                              std::uint64_t most) {
  const std::string text = variable(name);
  if (text.empty()) return fallback;
  const std::optional<std::uint64_t> number = scaled_number(normalised(text));
  if (number && *number >= least && *number <= most) return *number;
  warn_once(name, std::string(name) + " is \"" + text + "\"; expected a whole number from " +
                      std::to_string(least) + (most == UINT64_MAX ? " up" : " to " + std::to_string(most)) +
                      "; using " + std::to_string(fallback));
  return fallback;
}

std::optional<int> launcher_rank() {
  const auto* names = rank_variables();
  return names != nullptr ? count_variable(names->first) : std::nullopt;
}

std::optional<int> launcher_ranks() {
  const auto* names = rank_variables();
  return names != nullptr ? count_variable(names->second) : std::nullopt;
}

format::Fields describe_process() {
  const int attempt = count_variable("SLURM_RESTART_COUNT").value_or(0) +
                      count_variable("TORCHELASTIC_RESTART_COUNT").value_or(0);
  format::Fields fields{{"collsight", COLLSIGHT_VERSION},    {"host", host_name()},
                        {"pid", std::to_string(::getpid())}, {"program", program_invocation_short_name},
                        {"clock", clock_identity()},         {"attempt", std::to_string(attempt)}};
  if (std::string started = start_time(); !started.empty()) fields["started"] = std::move(started);
  if (std::string job = job_id(); !job.empty()) fields["job"] = std::move(job);
  if (const auto rank = launcher_rank()) fields["rank"] = std::to_string(*rank);
  if (const auto ranks = launcher_ranks()) fields["ranks"] = std::to_string(*ranks);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view setting(*entry);
    const std::size_t equals = setting.find('=');
    if (setting.starts_with("NCCL_") && equals != std::string_view::npos) {
      const std::string_view name = setting.substr(0, equals);
      fields.emplace(name, storable_value(name, setting.substr(equals + 1)));
    }
  }
  return fields;
}

}  // namespace collsight::record
