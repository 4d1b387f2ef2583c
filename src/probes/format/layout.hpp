// The frame of a recording's files: a segment is a header and then blocks, each filled by one thread with
// records. Little-endian. docs/formats.md gives the rules for changing any of it.
#pragma once

#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace collsight::format {

static_assert(std::endian::native == std::endian::little);

using Word = std::uint64_t;

constexpr std::string_view kSegmentSuffix = ".collsight";
/// A writer's summary has the frame of a segment, under this ending and with this number.
constexpr std::string_view kSummarySuffix = ".collsight-summary";
constexpr std::uint32_t kSummaryNumber = 0xffffffff;
constexpr std::array<char, 8> kSegmentMagic{'C', 'O', 'L', 'L', 'S', 'E', 'G', '\n'};
constexpr std::uint32_t kVersion = 1;

/// One instant, on the counter that stamps records and on the host's two clocks.
struct ClockPair {
  std::uint64_t ticks;
  std::int64_t monotonic_ns;
  std::int64_t realtime_ns;
};

enum class WriterState : std::uint16_t {
  open = 0,    ///< Still writing, or killed.
  closed = 1,  ///< Its last communicator is gone.
  exited = 2,  ///< Its process left through `exit`.
  copied = 3,  ///< Open, when this copy was last made from the staging folder.
};
constexpr bool is_open(WriterState state) {
  return state != WriterState::closed && state != WriterState::exited;
}

/// How often a staged segment is copied.
constexpr std::chrono::milliseconds kCopyPeriod{1000};

/// The part of a header that is rewritten while the segment is among the newest. It needs no new disk
/// space, so it stays true on a full disk.
struct WriterStatus {
  std::uint64_t alive_ticks;
  std::uint64_t dropped;  ///< Events, since the writer began.
  std::uint64_t last_drop_ticks;
  std::uint32_t deleted_segments;  ///< For the disk bound.
  WriterState state;
  std::uint16_t blocks;  ///< This segment has at least this many, so that a copy that was cut short is known.
};

/// Followed by `fields_bytes` of fields that describe the process, and then zeros up to `header_bytes`.
struct SegmentHeader {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t header_bytes;
  WriterStatus status;
  std::uint64_t checksum;  ///< Of what follows it, the fields included.
  std::uint64_t writer;    ///< Random; the same in all of one writer's segments.
  std::uint32_t number;    ///< Counts from 0.
  std::uint32_t block_bytes;
  std::uint64_t fields_bytes;
  std::array<ClockPair, 2> clocks;  ///< When the writer began, and when it made this segment.
};
static_assert(sizeof(SegmentHeader) == 128);

constexpr std::uint32_t kBlockMagic = 0x4b4c4243;  // "CBLK"
constexpr std::size_t kBlockBytes = 16384;

/// A block that no thread took is all zeros.
struct BlockHeader {
  std::uint32_t magic;
  std::uint32_t thread;  ///< The kernel's thread id.
  std::uint64_t ticks;   ///< When the block was taken: gives the records' times their high bits.
  std::uint64_t used;    ///< Words of whole records; stored after them.
  std::uint64_t seal;    ///< See `make_seal`; 0 until the first one is made.
};
static_assert(sizeof(BlockHeader) == 32);

constexpr std::size_t kBlockWords = (kBlockBytes - sizeof(BlockHeader)) / sizeof(Word);

struct Block {
  BlockHeader header;
  std::array<Word, kBlockWords> words;
};
static_assert(sizeof(Block) == kBlockBytes);

/// A record's first word: its type in bits 0-7, its length in words, this one included, in bits 8-15, and
/// the low 48 bits of the counter above them.
constexpr Word make_head(std::uint8_t type, std::size_t words, std::uint64_t ticks) {
  return type | words << 8U | ticks << 16U;
}
constexpr std::uint8_t head_type(Word head) { return head & 0xffU; }
constexpr std::size_t head_words(Word head) { return head >> 8U & 0xffU; }
constexpr std::uint64_t head_ticks(Word head, std::uint64_t block_ticks) {
  const auto since_block = static_cast<std::int64_t>((head & ~Word{0xffff}) - (block_ticks << 16U)) >> 16;
  return block_ticks + static_cast<std::uint64_t>(since_block);
}
constexpr std::size_t kMostRecordWords = 255;

std::uint64_t checksum(std::span<const Word> words, std::uint64_t seed);

/// The checksum of a header and the fields after it, which `words` starts with and holds whole.
std::uint64_t header_checksum(std::span<const Word> words, std::uint64_t fields_bytes);

/// The header's `header_bytes` bytes, with the fields in place and the checksum made.
std::string encode_header(const SegmentHeader& header, std::string_view fields);

/// Vouches for a block's first words: their number in bits 0-15, and their checksum above.
std::uint64_t make_seal(const BlockHeader& header, std::span<const Word> words);
constexpr std::size_t sealed_words(std::uint64_t seal) { return seal & 0xffffU; }

constexpr std::size_t words_for(std::size_t bytes) { return (bytes + sizeof(Word) - 1) / sizeof(Word); }

}  // namespace collsight::format
