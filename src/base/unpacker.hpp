// libarchive over a feed: the entries of a tar or zip archive, or the one entry that a stream is.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <utility>

#include "base/table_feed.hpp"
#include "base/units.hpp"

struct archive;
struct archive_entry;

namespace collsight {

enum class Container : std::uint8_t { none, tar, zip };

/// By the first bytes, once they are decompressed.
Container container_of(std::string_view beginning);

class Unpacker {
 public:
  /// The limits, after unpacking. Real traces and logs unpack to 10 to 50 times their size.
  static constexpr Bytes kLargest = Bytes{64} << 30U;
  static constexpr Bytes kMostExpansion = 500;
  static constexpr Bytes kExpansionFreeUpTo = Bytes{64} << 20U;

  /// With no container, the bytes may be compressed with gzip, zstd, xz or bzip2, and their entry is open.
  Unpacker(Feed bytes, std::string name, Container container = Container::none);
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;

  /// Null after the last.
  archive_entry* next_entry();

  /// The entry's next bytes, and their place in it. Empty at its end.
  std::pair<std::string_view, Bytes> next_block();

  /// The same as a feed, for a stream.
  std::size_t read(std::span<char> room);

  /// Whether a compressed stream stopped before its end mark. All but its last block is still read.
  [[nodiscard]] bool cut_short() const { return cut_short_; }

  /// Throw if so many bytes pass a limit; the second holds them against what has been taken of the feed.
  void check_size(Bytes size) const;
  void check_expansion(Bytes unpacked) const;

 private:
  std::string_view take_piece();
  void check_gzip_trailer() const;
  [[noreturn]] void fail() const;

  Feed feed_;
  std::string name_;
  Container container_;
  std::string piece_;  ///< The newest of the feed, after the end of the one before.
  Bytes taken_ = 0;    ///< Of the feed.
  bool drained_ = false;
  std::exception_ptr feed_failure_;

  std::string_view block_;  ///< What `read` has not given yet.
  Bytes unpacked_ = 0;
  bool ended_ = false;
  bool cut_short_ = false;

  bool gzip_ = true;     ///< Until the first bytes show otherwise.
  bool joined_ = false;  ///< Whether a second gzip member may have begun.
  unsigned long crc_ = 0;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace collsight
