// The segments that a process has finished in one folder, oldest first: what it can delete to make room. They
// outlast a writer, so that the disk bound holds for a process that opens one after another.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>

namespace collsight::record {

/// Any thread may call any of this.
class FinishedSegments {
 public:
  struct File {
    std::string folder;  ///< Where it was mapped.
    std::string name;
    std::uint64_t bytes = 0;
  };

  void add(File file);
  /// The caller deletes it. Nothing, unless the others come to `least_left` bytes.
  std::optional<File> take_oldest(std::uint64_t least_left = 0);

  [[nodiscard]] std::uint64_t bytes() const;
  /// 0 if there is none.
  [[nodiscard]] std::uint64_t oldest_bytes() const;
  [[nodiscard]] std::uint32_t deleted() const;

 private:
  mutable std::mutex mutex_;
  std::deque<File> files_;
  std::uint64_t bytes_ = 0;
  std::uint32_t deleted_ = 0;
};

}  // namespace collsight::record
