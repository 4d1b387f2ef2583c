// The folder of one running of a study: ROOT/logs/NAME/RUN_ID.
#pragma once

#include <filesystem>
#include <string>

#include "base/files.hpp"
#include "workflows/lab/study.hpp"

namespace collsight::lab {

class StudyFolder {
 public:
  /// Makes the folder, or takes up one of the same study under the same `settings`, and holds it against
  /// other processes. With no `run_id` it is new, and named for the time.
  StudyFolder(const std::filesystem::path& root, const Study& study, std::string run_id, const Row& settings);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// The settings, with `run_id` and `timestamp_utc`.
  [[nodiscard]] const Row& facts() const { return facts_; }

 private:
  [[nodiscard]] bool began_with(const Study& study) const;
  void require_same(const Study& study, const Row& settings) const;

  std::filesystem::path path_;
  Descriptor lock_;
  Row facts_;
};

/// Of the study's folders, the one that was begun last. Throws if there is none.
std::string newest_run_id(const std::filesystem::path& root, const Study& study);

}  // namespace collsight::lab
