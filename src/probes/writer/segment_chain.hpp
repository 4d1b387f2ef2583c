// A writer's segments as one row of numbered blocks: grown at the front, and cut at the back to stay within
// the disk bound, or within what the disk can spare.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <string>

#include "probes/writer/destination.hpp"
#include "probes/writer/segment.hpp"

namespace collsight::record {

class SegmentChain {
 public:
  explicit SegmentChain(Destination destination);

  /// How far the reserved blocks may run ahead of the taken ones.
  [[nodiscard]] std::uint64_t most_ahead() const;
  [[nodiscard]] std::uint64_t reserved() const { return reserved_; }
  [[nodiscard]] std::uint32_t deleted_segments() const { return to_.finished->deleted(); }
  /// The first block of the segment that has block `number`, or will have it.
  [[nodiscard]] std::uint64_t segment_start(std::uint64_t number) const;
  /// Whether someone else deleted the file in use.
  [[nodiscard]] bool lost() const;

  /// Reserves the blocks up to `end` and offers them to the cursors. Gives 0, or the error number if the disk
  /// gives no more.
  int reserve(std::uint64_t end);

  /// Whether the folder that staged segments are copied to has been found full since the last call.
  bool copy_met_full_disk() { return to_.mirror && to_.mirror->met_full_disk(); }
  /// For a full disk: makes segments small from here on, so that the old ones can go a few at a time. A lone
  /// segment is ended `margin` blocks after the taken ones, and its reserve freed.
  bool use_small_segments(std::uint64_t margin);
  /// For a full disk: deletes the oldest segment if the reserve is running out. False if it deleted none.
  bool make_room();

  /// At most `count` blocks from `first` on, within one segment. Empty if they are no longer mapped.
  [[nodiscard]] std::span<format::Block> blocks(std::uint64_t first, std::uint64_t count) const;

  /// The summary counts towards the disk bound.
  void set_summary_bytes(std::uint64_t bytes) { summary_bytes_ = bytes; }
  void block_changed(std::uint64_t number);
  void set_status(format::WriterStatus status, std::uint64_t taken);

  /// Ends the segments that lie wholly before block `end`.
  void finish_before(std::uint64_t end);
  /// Ends them all, and gives back the space after block `end`.
  void finish(std::uint64_t end);

 private:
  struct Link {
    std::string name;
    std::uint64_t first = 0;
    std::int64_t begun_ns = 0;  ///< Until then, none of its blocks had been taken.
    Segment segment;

    Link(const std::string& folder, std::string file, std::string_view header, std::uint64_t first_block,
         std::uint64_t blocks)
        : name(std::move(file)), first(first_block), segment(folder + "/" + name, header, blocks) {}
    [[nodiscard]] std::uint64_t end() const { return first + segment.blocks().size(); }
  };

  [[nodiscard]] const Link* link_of(std::uint64_t number) const;
  [[nodiscard]] std::uint64_t held_bytes() const;
  void add_segment();
  void keep_bound(std::uint64_t more_bytes);
  void finish_oldest(std::uint64_t blocks);
  bool delete_oldest(void (*remove)(const std::string&));

  Destination to_;
  std::uint64_t header_bytes_;
  std::uint64_t segment_bytes_;
  std::uint64_t summary_bytes_ = 0;
  bool small_segments_ = false;
  std::uint32_t next_number_ = 0;
  std::uint64_t reserved_ = 0;
  std::list<Link> mapped_;
};

}  // namespace collsight::record
