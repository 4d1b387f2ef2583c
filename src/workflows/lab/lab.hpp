// Makes those of a study's runs that its folder lacks.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include "workflows/lab/run.hpp"
#include "workflows/lab/testbed.hpp"

namespace collsight::lab {

struct LabProgress {
  /// `number` counts from 1 among all the runs given, those of earlier tries included.
  std::function<void(const Replicate& run, std::size_t number, std::optional<Nanos> left)> starting;
  std::function<void(const Replicate& run, const RunResult& result, bool case_is_left)> failed;
};

/// A run that fails costs only itself, and is tried again on resuming. But a case that fails twice in a row
/// is left, and so is the study if its first four runs all fail. It returns early if it is interrupted, and
/// leaves no process behind.
void make_runs(const Testbed& testbed, std::span<const Replicate> runs, const std::filesystem::path& folder,
               const LabProgress& progress);

}  // namespace collsight::lab
