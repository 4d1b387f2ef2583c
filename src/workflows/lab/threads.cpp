#include "workflows/lab/threads.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <map>
#include <thread>

#include "base/text.hpp"
#include "probes/writer/system_files.hpp"

namespace collsight::lab {
namespace {

/// Places in a `stat`, counted from the field after the name: see proc(5).
constexpr std::size_t kParentPlace = 1;
constexpr std::size_t kProcessorPlace = 36;

std::optional<int> stat_figure(std::string_view stat, std::size_t place) {
  const auto figures = record::pieces(stat.substr(stat.rfind(')') + 1), ' ');
  return place < figures.size() ? to_number<int>(figures[place]) : std::nullopt;
}

}  // namespace

std::vector<SeenThread> threads_of(int pid) {
  const std::string folder = fmt::format("/proc/{}/task/", pid);
  std::vector<SeenThread> threads;
  for (const std::string& id : record::names_in(folder)) {
    const std::string stat = record::read_text(folder + id + "/stat");
    const std::string status = record::read_text(folder + id + "/status");
    const std::size_t begin = stat.find('(');
    const std::size_t end = stat.rfind(')');
    if (end == std::string::npos || begin > end || status.empty()) continue;
    threads.push_back({pid, to_number<int>(id).value_or(0), stat.substr(begin + 1, end - begin - 1),
                       std::string(record::value_of(status, "Cpus_allowed_list:")),
                       stat_figure(stat, kProcessorPlace)});
  }
  return threads;
}

std::vector<int> descendants() {
  std::multimap<int, int> children;
  for (const std::string& name : record::names_in("/proc")) {
    const std::optional<int> pid = to_number<int>(name);
    if (!pid) continue;
    if (const auto parent = stat_figure(record::read_text("/proc/" + name + "/stat"), kParentPlace))
      children.emplace(*parent, *pid);
  }
  std::vector<int> family{::getpid()};
  for (std::size_t at = 0; at < family.size(); ++at) {
    while (const auto child = children.extract(family[at])) family.push_back(child.mapped());
  }
  family.erase(family.begin());
  return family;
}

void kill_descendants() {
  // A process inside a wedged GPU driver cannot be killed.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{10};
  for (auto left = descendants(); !left.empty() && std::chrono::steady_clock::now() < deadline;
       left = descendants()) {
    for (const int pid : left) ::kill(pid, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
    for (const int pid : left) ::waitpid(pid, nullptr, WNOHANG);
  }
}

std::optional<int> launched_rank_of(int pid) {
  const std::string entries = record::read_text(fmt::format("/proc/{}/environ", pid));
  for (const std::string_view name : {"RANK=", "OMPI_COMM_WORLD_RANK=", "PMI_RANK=", "SLURM_PROCID="}) {
    for (const std::string_view entry : split(entries, '\0')) {
      if (entry.starts_with(name)) return to_number<int>(entry.substr(name.size()));
    }
  }
  return std::nullopt;
}

}  // namespace collsight::lab
