// Finds the runs in a recording's folder and its subfolders.
#pragma once

#include <filesystem>
#include <string>

#include "trace/catalogue.hpp"
#include "trace/recorded_job.hpp"

namespace collsight {

/// The runs of one attempt, newest first.
std::vector<RecordedJob> jobs_of(const Catalogue::Attempt& attempt);

/// Where the folder holds several runs, `run` chooses one: a job id, or a number that counts back from the
/// newest, which is 1 and the default; or both, as ID:NUMBER. It is an error if there is no segment.
RecordedJob open_recording(const std::filesystem::path& folder, const std::string& run = {});

/// Its events since the last deletion, all in memory.
Trace read_recording(const std::filesystem::path& folder, const std::string& run = {});

/// Whether the folder or a subfolder holds a segment or a summary.
bool holds_recording(const std::filesystem::path& folder);

}  // namespace collsight
