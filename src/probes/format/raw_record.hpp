// A record as it lies in a block, before its type is looked at.
#pragma once

#include <algorithm>
#include <cstring>

#include "probes/format/layout.hpp"

namespace collsight::format {

struct RawRecord {
  std::uint8_t type = 0;
  std::uint32_t thread = 0;
  std::uint64_t ticks = 0;  ///< Never 0 as read, since 0 stands for a record that has not been seen.
  std::span<const Word> payload;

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

/// The first of `words`, which must hold all of it.
inline RawRecord record_at(std::span<const Word> words, std::uint32_t thread, std::uint64_t block_ticks) {
  return {head_type(words[0]), thread, std::max<std::uint64_t>(head_ticks(words[0], block_ticks), 1),
          words.subspan(1, head_words(words[0]) - 1)};
}

}  // namespace collsight::format
