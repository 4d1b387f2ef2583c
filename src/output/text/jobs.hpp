// What `jobs` prints.
#pragma once

#include "workflows/jobs/job_list.hpp"
#include "workflows/jobs/prune.hpp"

namespace collsight {

/// A line for each, the oldest first.
std::string listed_runs_text(std::span<const jobs::ListedRun> runs);
/// Empty if no host is blamed by several jobs.
std::string repeat_suspects_text(const jobs::JobList& list);
/// Both, and how to learn more.
std::string job_list_text(const jobs::JobList& list);
std::string pruning_text(const jobs::Pruning& pruning);

}  // namespace collsight
