// A writer's segments as one row of numbered blocks: grown at the front, and cut at the back to stay within
// the disk bound.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "probes/writer/segment.hpp"
#include "probes/writer/staging.hpp"

namespace collsight::record {

struct Destination {
  std::string folder;  ///< Where the segments are mapped.
  std::string stem;    ///< Their names, up to the number.
  std::uint64_t writer = 0;
  std::string fields;
  format::ClockPair began{};
  std::uint64_t most_bytes = 0;
  std::shared_ptr<Mirror> mirror;  ///< Null if `folder` is the user's.
};

class SegmentChain {
 public:
  explicit SegmentChain(Destination destination);

  [[nodiscard]] std::uint64_t blocks_per_segment() const { return per_segment_; }
  /// How far the reserved blocks may run ahead of the taken ones.
  [[nodiscard]] std::uint64_t most_ahead() const;
  [[nodiscard]] std::uint64_t reserved() const { return reserved_; }
  [[nodiscard]] std::uint32_t deleted_segments() const { return static_cast<std::uint32_t>(oldest_); }
  /// Whether someone else deleted the file in use.
  [[nodiscard]] bool lost() const;

  /// Reserves the blocks up to `end` and offers them to the cursors. Throws `std::system_error` when the disk
  /// gives no more.
  void reserve(std::uint64_t end);

  /// At most `count` blocks from `first` on, within one segment. Empty if they are no longer mapped.
  [[nodiscard]] std::span<format::Block> blocks(std::uint64_t first, std::uint64_t count) const;

  void block_changed(std::uint64_t number);
  void set_status(format::WriterStatus status, std::uint64_t taken);

  /// Ends the segments that lie wholly before block `end`.
  void finish_before(std::uint64_t end);
  /// Ends them all, and gives back the space after block `end`.
  void finish(std::uint64_t end);

 private:
  [[nodiscard]] std::string name(std::uint64_t number) const;
  Segment& segment(std::uint64_t number);
  void finish_segment(std::uint64_t number, std::uint64_t blocks);
  void delete_segment(std::uint64_t number);

  Destination to_;
  std::uint64_t per_segment_ = 0;
  std::uint64_t most_segments_ = 0;
  std::uint64_t oldest_ = 0;
  std::uint64_t reserved_ = 0;
  std::map<std::uint64_t, Segment> mapped_;
};

}  // namespace collsight::record
