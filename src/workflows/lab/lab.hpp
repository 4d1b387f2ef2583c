// Makes those of a study's runs that its folder lacks, and adds up all that it has.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include "model/supervision.hpp"
#include "workflows/lab/results.hpp"

namespace collsight::lab {

struct LabOptions {
  std::filesystem::path root = ".";
  std::string run_id;   ///< Empty for a new run.
  bool resume = false;  ///< The study's newest run.
  Overrides overrides;  ///< That the study was loaded with.
  launch::Wishes wishes;
};

struct LabListener {
  /// `number` counts from 1 among all the runs given, those of earlier tries included.
  std::function<void(const Replicate& run, std::size_t number, std::optional<Nanos> left)> starting;
  std::function<void(const RunResult& result, bool case_is_left)> failed;
  /// Puts the end of ranks that died or hung into words, which are stored as the run's failure.
  std::function<std::string(const Supervision&)> failure_text;
  std::function<std::string(const Finding&)> summary_text;  ///< For `why_summary`.
  /// Called while the folder is still held against other processes.
  std::function<void(const Results&)> concluded;
};

/// A run that fails costs only itself, and is tried again on resuming. But a case that fails twice in a row
/// is left, and so is the study if its first four runs all fail. It ends early if it is interrupted, and
/// leaves no process behind.
Results run_study(const Study& study, std::span<const Replicate> runs, const LabOptions& options,
                  const LabListener& listener);

}  // namespace collsight::lab
