// Reads one segment's records, and later the ones that were added since.
#pragma once

#include <cstring>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "probes/format/fields.hpp"
#include "probes/format/records.hpp"

namespace collsight {

struct RawRecord {
  std::uint8_t type = 0;
  std::uint32_t thread = 0;
  std::uint64_t ticks = 0;  ///< Never 0 as read, since 0 stands for a record that has not been seen.
  std::span<const format::Word> payload;

  /// What the record lacks is zero.
  template <class Record>
  [[nodiscard]] Record as() const {
    Record record{};
    if (payload.size_bytes() >= sizeof(Record)) [[likely]] {
      std::memcpy(static_cast<void*>(&record), payload.data(), sizeof(Record));
    } else {
      std::memcpy(static_cast<void*>(&record), payload.data(), payload.size_bytes());
    }
    return record;
  }
};

class SegmentReader {
 public:
  /// Reads the header. Throws `Error` if it is cut short, damaged or of a newer version.
  explicit SegmentReader(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const format::SegmentHeader& header() const { return header_; }
  [[nodiscard]] const format::Fields& process() const { return process_; }

  /// Visits the records that no earlier call has, a block at a time, and brings the header's status up to
  /// date. A file that has gone has none.
  void read_new(const std::function<void(std::span<const RawRecord>)>& visit);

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

  void read_block(std::span<const format::Word> words, std::size_t number, std::vector<RawRecord>& records);

  std::filesystem::path path_;
  format::SegmentHeader header_{};
  format::Fields process_;
  std::vector<BlockProgress> blocks_;
  bool cut_short_ = false;
};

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

 private:
  struct Pieces {
    std::size_t total_bytes = 0;
    std::map<std::uint32_t, std::string> by_offset;
  };
  /// Keyed by time and id.
  std::map<std::pair<std::uint64_t, std::uint32_t>, Pieces> facts_;
};

/// The segments in a folder and its subfolders, or the one that `path` is, by name.
std::vector<std::filesystem::path> find_segments(const std::filesystem::path& path);

}  // namespace collsight
