// Runs an unchanged program with the probes loaded into it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "workflows/record/foreground_job.hpp"
#include "workflows/record/job_watch.hpp"

namespace collsight::record {

struct ProbeChoice {
  std::filesystem::path folder;
  std::string level;  ///< Empty, here and below, leaves it to the environment.
  std::optional<int> sample;
  bool gpu_kernels = false;
  bool sockets = false;
  bool no_stacks = false;
};

struct RecordedJob {
  ForegroundEnd end;
  std::optional<NoRecording> nothing;
};

/// Makes the folder. Once the job records, `while_recording` is called about once a second.
RecordedJob record_job(const ProbeChoice& choice, const std::vector<std::string>& command,
                       const std::function<void()>& while_recording);

/// Asks the ranks that record into `folder` for another level.
void request_level(const std::filesystem::path& folder, const std::string& level);

}  // namespace collsight::record
