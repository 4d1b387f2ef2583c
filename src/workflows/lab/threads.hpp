// The processes that a run has started and their threads, as /proc shows them from outside.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace collsight::lab {

struct SeenThread {
  int pid = 0;
  int id = 0;
  std::string name;
  std::string allowed_cpus;  ///< "0-3,8".
  std::optional<int> cpu;    ///< Where it last ran.
  std::optional<int> rank;   ///< For the caller to fill in.
};

/// None once the process has ended.
std::vector<SeenThread> threads_of(int pid);

/// All this process's descendants, in any session. Orphans come to it once it has started a `Child`.
std::vector<int> descendants();

/// Kills them and waits for them. Every `Child` must have been stopped.
void kill_descendants();

/// The rank that a launcher gave that process.
std::optional<int> launched_rank_of(int pid);

}  // namespace collsight::lab
