// The hot path: each thread appends records to a block of its own, with no lock, allocation or system call.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "probes/format/layout.hpp"
#include "probes/writer/clock.hpp"

namespace collsight::record {

/// One thread's place in the recording. When the thread ends, the next new thread takes it over.
struct alignas(64) WriteCursor {
  /// Stays mapped while a cursor points to it.
  std::atomic<format::Block*> block{nullptr};
  /// In words. Set to 0 from outside to make the thread take a new block.
  std::atomic<std::uint32_t> capacity{0};
  std::uint32_t used = 0;
  std::uint32_t next_id = 0;
  std::uint32_t id_limit = 0;
  std::atomic<bool> taken{false};
};

/// The kernel's id of the calling thread. Safe in a signal handler.
std::uint32_t thread_id() noexcept;

/// Until a thread first records, this is a shared cursor with no room.
extern constinit thread_local WriteCursor* this_cursor;

/// The calling thread's cursor with a new block. Null if there is none, which counts as a drop while a
/// recording is open.
WriteCursor* take_block(std::size_t words) noexcept;
std::uint32_t take_ids() noexcept;
void count_dropped(std::uint64_t events) noexcept;

/// Appends a record of `bytes` bytes, a multiple of 8, stamped `at`. When this returns, the record
/// survives the death of the process.
[[gnu::always_inline]] inline void append_bytes(std::uint8_t type, const void* payload, std::size_t bytes,
                                                std::uint64_t at) noexcept {
  const auto words = static_cast<std::uint32_t>(1 + bytes / sizeof(format::Word));
  WriteCursor* cursor = this_cursor;
  // Read once, so that a signal handler that records cannot push the store past the block's end.
  std::uint32_t used = cursor->used;
  if (used + words > cursor->capacity.load(std::memory_order_relaxed)) [[unlikely]] {
    cursor = take_block(words);
    if (cursor == nullptr) return;
    used = cursor->used;
  }
  format::Block* block = cursor->block.load(std::memory_order_relaxed);
  format::Word* place = block->words.data() + used;
  place[0] = format::make_head(type, words, at);
  std::memcpy(place + 1, payload, bytes);
  cursor->used = used + words;
  std::atomic_ref(block->header.used).store(used + words, std::memory_order_release);
}

/// Appends one of the records in format/records.hpp. Does nothing while no recording is open.
template <class Record>
[[gnu::always_inline]] inline void append(const Record& record, std::uint64_t at = ticks()) noexcept {
  static_assert(std::is_trivially_copyable_v<Record> && sizeof(Record) % sizeof(format::Word) == 0);
  append_bytes(Record::kType, &record, sizeof(Record), at);
}

/// Never 0, and unlike the four thousand million ids before it.
[[gnu::always_inline]] inline std::uint32_t next_id() noexcept {
  WriteCursor* cursor = this_cursor;
  if (cursor->next_id == cursor->id_limit) [[unlikely]]
    return take_ids();
  return cursor->next_id++;
}

}  // namespace collsight::record
