// The folder of one running of a study: ROOT/logs/NAME/RUN_ID.
#pragma once

#include <filesystem>
#include <string>

#include "base/files.hpp"
#include "workflows/lab/study.hpp"

namespace collsight::lab {

struct StudyFolder {
  std::filesystem::path path;
  Descriptor lock;
  Row facts;  ///< The settings, with `run_id` and `timestamp_utc`.
};

/// Makes the folder, or takes up one of the same study under the same `settings`, and holds it against other
/// processes. With no `run_id` it is new, and named for the time.
StudyFolder open_study_folder(const std::filesystem::path& root, const Study& study, std::string run_id,
                              Row settings);

/// Of the study's folders, the one that was begun last. Throws if there is none.
std::string newest_run_id(const std::filesystem::path& root, const Study& study);

}  // namespace collsight::lab
