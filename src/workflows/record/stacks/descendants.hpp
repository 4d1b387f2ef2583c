// The processes of a job on this host.
#pragma once

#include <sys/types.h>

#include <map>
#include <vector>

namespace collsight::record {

/// Reads each process's parent once, so that a busy host costs little and an orphan stays in the job.
class Descendants {
 public:
  /// With `job` itself, which must be the same in each call.
  std::vector<pid_t> of(pid_t job);

 private:
  std::map<pid_t, bool> in_job_;
};

}  // namespace collsight::record
