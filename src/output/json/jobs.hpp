// What `jobs --json` prints, as one line. docs/jobs.md lists the keys.
#pragma once

#include "workflows/jobs/job_list.hpp"
#include "workflows/jobs/prune.hpp"

namespace collsight {

std::string job_list_json(const jobs::JobList& list);
std::string pruning_json(const jobs::Pruning& pruning);

}  // namespace collsight
