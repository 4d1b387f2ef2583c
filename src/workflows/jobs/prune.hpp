// Deletes the recordings of jobs that have ended, by their age or to bring a folder down to a size.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace collsight::jobs {

struct PruneLimits {
  std::optional<Nanos> age;  ///< Since a job's files were last written.
  std::optional<Bytes> size;
  bool dry_run = false;
};

struct PrunedJob {
  std::string name;
  std::string folder;
  std::int64_t written_unix_ns = 0;
  std::size_t files = 0;
  Bytes bytes = 0;
};

struct Pruning {
  PruneLimits limits;
  std::vector<PrunedJob> pruned;    ///< The oldest first.
  std::vector<std::string> spared;  ///< Jobs beyond the limits that may still run.
  std::vector<std::string> failures;
  Bytes bytes_left = 0;  ///< Of recordings, outside run folders of `check`.
};

/// Reads "30d", "12h", "90m" or "45s". A bare number is refused, since a wrong guess would delete too much.
Nanos parse_age(std::string_view text);
/// A bare number would be bytes, and delete nearly everything.
Bytes parse_size_limit(std::string_view text);

/// A job goes with all its starts, or stays. Run folders of `check`, links and files of others always stay.
Pruning prune(const std::filesystem::path& folder, const PruneLimits& limits);

}  // namespace collsight::jobs
