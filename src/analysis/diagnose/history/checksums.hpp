// Finds a mismatch by the checksums in the ranks' summaries.
#pragma once

#include <mutex>

#include "model/finding.hpp"
#include "trace/recorded_job.hpp"

namespace collsight {

class ChecksumTally {
 public:
  /// Any thread may call it.
  void add(const RankHistory& history, const TimeSpan& asked);
  /// The first mismatch of each communicator. If there is one, the summaries are read again for its ranks.
  [[nodiscard]] std::vector<Finding> findings(const RecordedJob& job) const;

 private:
  using CommKey = std::pair<std::uint64_t, int>;
  using SeriesKey = std::pair<std::uint32_t, std::uint32_t>;

  std::mutex mutex_;
  std::map<CommKey, std::map<SeriesKey, std::uint32_t>> seen_;
  std::map<CommKey, CallSeries> first_differing_;
};

}  // namespace collsight
