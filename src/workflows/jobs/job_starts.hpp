// Tells apart the runs that were recorded under one job id, or under none.
#pragma once

#include "trace/recording.hpp"
#include "workflows/jobs/folder_index.hpp"

namespace collsight::jobs {

using StoredWriters = std::vector<const StoredWriter*>;

struct JobStart {
  std::vector<std::uint64_t> writers;
  std::vector<std::uint64_t> bystanders;  ///< Writers in its folder that are of no run.
  Stamp stamp = 0;
  bool is_whole = false;  ///< It has every rank.
  std::string error;      ///< Why it cannot be judged.
};

/// Every writer of `job` is in one of them. It opens only the files that are not in a start of `known` which
/// is whole and unchanged.
std::vector<JobStart> split_into_starts(const std::filesystem::path& root, const JobFiles& job,
                                        const std::vector<JobStart>& known);

/// The newest first.
std::vector<RecordedJob> open_runs(const std::filesystem::path& root, const StoredWriters& writers);

StoredWriters writers_among(const JobFiles& job, const std::vector<std::uint64_t>& ids);
Stamp stamp_of(const StoredWriters& writers);

}  // namespace collsight::jobs
