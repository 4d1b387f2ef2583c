// The segments in a folder, sorted by job and writer from their headers alone.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "trace/segment_reader.hpp"

namespace collsight {

class Catalogue {
 public:
  /// One attempt of one job, or all of them where its restart counts do not tell them apart. All recordings
  /// that have no job id count as one job.
  struct Attempt {
    std::string job;
    std::chrono::nanoseconds read_at{};  ///< The wall clock as the last scan began.
    bool under_rccl = false;             ///< Then the probe stood down, and the segments are empty.
    std::map<std::uint64_t, std::vector<SegmentReader>*>
        writers;  ///< Each one's segments, oldest first, and its summary.
  };

  /// Adds the segments that are new since the last call, and forgets those that were rotated away.
  void scan(const std::filesystem::path& folder);
  /// The same for these segments and summaries, which are sorted.
  void scan_files(const std::vector<std::filesystem::path>& found);

  /// Those with ranks.
  [[nodiscard]] std::vector<Attempt> newest_first();
  /// Why each file that the last scan left out could not be read.
  [[nodiscard]] const std::vector<std::string>& refusals() const { return refusals_; }

 private:
  void add(SegmentReader segment);

  std::chrono::nanoseconds scanned_at_{};
  std::set<std::filesystem::path> seen_;
  std::map<std::string, std::map<std::uint64_t, std::vector<SegmentReader>>> jobs_;
  std::vector<std::string> refusals_;
};

}  // namespace collsight
