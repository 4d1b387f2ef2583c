// The files that a process has finished in one folder: what it can delete to make room. They outlast a
// writer, so that the disk bound holds for a process that opens one after another.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include "probes/summary/anomalies.hpp"

namespace collsight::record {

/// Any thread may call any of this.
class FinishedSegments {
 public:
  struct File {
    std::string folder;  ///< Where it was mapped.
    std::string name;
    std::uint64_t bytes = 0;
    std::uint64_t writer = 0;
    std::int64_t from_ns = 0;  ///< When it was in use, on the monotonic clock.
    std::int64_t until_ns = 0;
    bool is_summary = false;
    double worth = 0;  ///< That of the anomaly for which it is kept.
  };

  void add(File file);
  /// Spares the segments of that time, finished or not, for as long as no worse anomaly needs their room.
  void keep(const summary::Anomaly& anomaly);

  /// The oldest that is not spared, for the caller to delete. Nothing, unless the others come to `least_left`
  /// bytes.
  std::optional<File> take_oldest(std::uint64_t least_left = 0);

  [[nodiscard]] std::uint64_t bytes() const;
  /// Of the one that `take_oldest` would give, or 0.
  [[nodiscard]] std::uint64_t oldest_bytes() const;
  [[nodiscard]] std::uint32_t deleted() const;
  /// Whether a file of that writer has been added, and none of a later one.
  [[nodiscard]] bool has_any_of(std::uint64_t writer) const;

 private:
  [[nodiscard]] std::deque<File>::const_iterator next_to_go() const;

  mutable std::mutex mutex_;
  std::deque<File> files_;                   ///< The oldest first.
  std::deque<summary::Anomaly> unfinished_;  ///< Those that segments still in use may hold.
  std::uint64_t bytes_ = 0;
  std::uint32_t deleted_ = 0;
  std::uint64_t last_writer_ = 0;
};

}  // namespace collsight::record
