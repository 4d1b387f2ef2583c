// Sorts a folder's files into jobs and their starts, and names them, without judging any.
#pragma once

#include "workflows/jobs/job_list.hpp"
#include "workflows/jobs/job_starts.hpp"

namespace collsight::jobs {

/// It points into a `FolderContents`.
struct FoundRun {
  ListedRun listed;  ///< All but its verdict.
  StoredWriters writers;
  StoredWriters bystanders;
  std::vector<const RefusedFile*> refused;
  bool is_readable = false;
  bool has_own_folder = false;  ///< No other job is in it, so the logs and dumps there may be its job's.
  std::vector<std::filesystem::path> logs;  ///< In a folder that it shares, the files named for its job.
  Stamp stamp = 0;                          ///< Of all that its verdict rests on.
};

class Census {
 public:
  explicit Census(std::filesystem::path root) : root_(std::move(root)) {}

  /// The newest first. Only the jobs whose files have changed since the last call are opened.
  std::vector<FoundRun> take(const FolderContents& contents);

 private:
  struct KnownStarts {
    Stamp stamp = 0;
    std::vector<JobStart> starts;
  };

  std::filesystem::path root_;
  std::map<std::string, KnownStarts> known_;  ///< By job id.
};

}  // namespace collsight::jobs
