// The machine on which a study runs, and the environment that its runs start from.
#pragma once

#include <filesystem>

#include "workflows/lab/study.hpp"

namespace collsight::lab {

class Testbed {
 public:
  /// Looks at the machine, and throws if it cannot run some case. Then it cleans this process's environment.
  Testbed(const Study& study, const launch::Wishes& wishes);

  /// Where a loop's or a sweep's ranks run.
  [[nodiscard]] launch::Placement placement(const Setup& setup) const;

  /// The setup's variables and those of its probes. Its LD_PRELOAD and LD_LIBRARY_PATH go into this process's
  /// own environment instead, where the socket probe is put in front of them.
  [[nodiscard]] launch::Variables enter(const Setup& setup, const std::filesystem::path& recording) const;

  /// For the manifest.
  [[nodiscard]] const Row& description() const { return description_; }

 private:
  void require_runnable(const Setup& setup) const;
  void clean_environment(const Study& study);
  void describe(const Setup* of_ranks);

  launch::Wishes wishes_;
  launch::Machine machine_;
  launch::Variables loader_;  ///< LD_PRELOAD and LD_LIBRARY_PATH, once cleaned.
  Row description_;
};

}  // namespace collsight::lab
