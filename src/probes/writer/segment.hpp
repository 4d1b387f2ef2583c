// One file of a recording, mapped so that what a thread stores is in the kernel's hands at once.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "probes/format/layout.hpp"
#include "probes/writer/closed_on_fork.hpp"
#include "probes/writer/system_files.hpp"

namespace collsight::record {

constexpr std::uint64_t kSmallestSegment = std::uint64_t{256} << 10U;

/// The bytes before a segment's first block.
std::string make_header(std::uint64_t writer, std::uint32_t number, const format::ClockPair& began,
                        std::string_view fields);

/// Those bytes of a file. Empty unless it is a segment of this version.
std::string read_header(const OpenFile& file);

class Segment {
 public:
  /// Makes the file, locks it and maps room for `blocks`, none of them reserved yet. Throws
  /// `std::system_error`.
  Segment(std::string path, std::string_view header, std::size_t blocks);
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  /// Its addresses stay valid for as long as a thread may still write to them.
  ~Segment();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::span<format::Block> blocks() const { return blocks_; }
  [[nodiscard]] std::size_t reserved() const { return reserved_; }
  /// On the disk.
  [[nodiscard]] std::uint64_t bytes() const { return header_bytes_ + reserved_ * format::kBlockBytes; }
  [[nodiscard]] bool deleted() const { return file_.deleted(); }

  /// Gives the first `count` blocks their disk space, so that no store to them can raise SIGBUS. False,
  /// with `errno` set, if the disk refuses.
  bool reserve(std::size_t count);

  /// Gives up the blocks after the first `count`, which no thread may have or get.
  void end_at(std::size_t count);

  void set_status(const format::WriterStatus& status);

  /// Parts the mapping from the file, cuts the file after `count` blocks and unlocks it.
  void finish(std::size_t count);

 private:
  std::string path_;
  OpenFile file_;
  ClosedOnFork not_inherited_{file_};
  std::span<std::byte> mapping_;
  std::span<format::Block> blocks_;
  std::size_t header_bytes_;
  std::size_t reserved_ = 0;
};

/// Takes the page faults that a recording thread would otherwise take.
void fault_in(std::span<format::Block> blocks);

/// Takes the blocks out of the process's memory. The file keeps them.
void page_out(std::span<format::Block> blocks);

}  // namespace collsight::record
