#include "workflows/record/stacks/descendants.hpp"

#include <fmt/core.h>

#include "launch/child.hpp"
#include "probes/writer/system_files.hpp"

namespace collsight::record {

std::vector<pid_t> Descendants::of(pid_t job) {
  std::map<pid_t, bool> alive;
  std::multimap<pid_t, pid_t> new_children;
  std::vector<pid_t> family;
  in_job_[job] = true;
  for (const pid_t process : launch::process_ids()) {
    if (const auto known = in_job_.find(process); known != in_job_.end()) {
      alive.insert(*known);
      if (known->second) family.push_back(process);
      continue;
    }
    // After the name in brackets come the state and the parent.
    const std::string status = read_text(fmt::format("/proc/{}/stat", process));
    const auto words = pieces(std::string_view(status).substr(status.rfind(')') + 1), ' ');
    if (words.size() < 2) continue;
    alive[process] = false;
    new_children.emplace(to_number<pid_t>(words[1]).value_or(0), process);
  }
  for (std::size_t next = 0; next < family.size(); ++next) {
    while (auto child = new_children.extract(family[next])) {
      family.push_back(child.mapped());
      alive[child.mapped()] = true;
    }
  }
  in_job_ = std::move(alive);
  return family;
}

}  // namespace collsight::record
