// Reads one segment's records, and later the ones that were added since.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "probes/format/fields.hpp"
#include "probes/format/raw_record.hpp"
#include "probes/format/records.hpp"

namespace collsight {

using format::RawRecord;
using RecordVisit = std::function<void(std::span<const RawRecord>)>;

class SegmentReader {
 public:
  /// Reads the header. Throws `Error` if it is cut short, damaged or of a newer version.
  explicit SegmentReader(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const format::SegmentHeader& header() const { return header_; }
  [[nodiscard]] const format::Fields& process() const { return process_; }

  /// Visits the records that no earlier call has, a block at a time, and brings the header's status up to
  /// date. A file that has gone has none.
  void read_new(const RecordVisit& visit);
  /// The number of the block that `read_new` is visiting.
  [[nodiscard]] std::size_t block_in_hand() const { return in_hand_; }
  /// Visits all records of those blocks, whatever has been read before.
  void read_blocks(std::span<const std::size_t> numbers, const RecordVisit& visit) const;

  [[nodiscard]] bool is_summary() const { return header_.number == format::kSummaryNumber; }
  /// When its first and its last block were taken; 0 if they cannot be read.
  [[nodiscard]] std::uint64_t first_ticks() const { return block_ticks(0); }
  [[nodiscard]] std::uint64_t last_block_ticks() const {
    return block_ticks(std::max(header_.status.blocks - 1, 0));
  }

  [[nodiscard]] std::size_t damaged_blocks() const;
  /// Whether the file ends before its records do.
  [[nodiscard]] bool cut_short() const { return cut_short_; }

 private:
  struct BlockProgress {
    std::uint32_t words = 0;
    std::uint32_t thread = 0;
    bool damaged = false;
    bool settled = false;  ///< Its thread has moved on to a later block.
  };

  /// False if the file ends before the block's records do.
  static bool read_block(std::span<const format::Word> words, BlockProgress& progress,
                         std::vector<RawRecord>& records);
  [[nodiscard]] std::uint64_t block_ticks(std::size_t number) const;

  std::filesystem::path path_;
  format::SegmentHeader header_{};
  format::Fields process_;
  std::vector<BlockProgress> blocks_;
  std::size_t in_hand_ = 0;
  bool cut_short_ = false;
};

/// Of one writer's files, which are by number.
template <class Reader>
std::span<Reader> without_summary(std::span<Reader> files) {
  return files.first(files.size() - (!files.empty() && files.back().is_summary() ? 1 : 0));
}

/// Whether the writer itself deleted the segment before that one of its segments.
bool follows_deleted(std::span<const SegmentReader> segments, std::size_t at);

struct StatedFact {
  std::uint32_t id = 0;
  std::uint64_t ticks = 0;
  format::Fields fields;
};

/// Joins the pieces of one writer's facts, and keeps each fact once.
class FactJoiner {
 public:
  void add(const RawRecord& piece);
  /// By time.
  [[nodiscard]] std::vector<StatedFact> facts() const;
  /// The same, each as one piece.
  void for_each_piece(const std::function<void(const RawRecord&)>& visit) const;

 private:
  struct Pieces {
    std::size_t total_bytes = 0;
    std::map<std::uint32_t, std::string> by_offset;
  };
  /// Keyed by time and id.
  std::map<std::pair<std::uint64_t, std::uint32_t>, Pieces> facts_;
};

/// A summary's counts too.
bool is_segment_name(const std::filesystem::path& path);

/// The segments and summaries in a folder and its subfolders, or the one that `path` is, by name.
std::vector<std::filesystem::path> find_segments(const std::filesystem::path& path);

}  // namespace collsight
