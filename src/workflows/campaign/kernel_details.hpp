// Cost rows from the kernel_details.csv files that Ascend's profiler writes.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "workflows/bench/note.hpp"

namespace collsight::campaign {

struct ProfiledTimes {
  std::vector<std::vector<double>> times_us;  ///< For each size; empty where it has no sample.
  std::vector<measure::BenchNote> notes;
};

/// The rows do not tell their size, so each file is taken for one pass over `messages`, in order, and the
/// files' samples are pooled. Without `samples_each`, a file's rows must be as many as msmodeling's collector
/// takes, or else divide evenly.
ProfiledTimes read_kernel_details(const std::filesystem::path& file_or_folder, Collective collective,
                                  const std::vector<Bytes>& messages, std::optional<int> samples_each);

}  // namespace collsight::campaign
