// Packs records into sealed blocks, for the files that are written and not mapped: summaries and digests.
#pragma once

#include <deque>

#include "probes/format/raw_record.hpp"

namespace collsight::format {

class BlockPacker {
 public:
  void add(const RawRecord& record);

  template <class Record>
  void add(const Record& record, std::uint64_t ticks) {
    std::array<Word, words_for(sizeof(Record))> words{};
    std::memcpy(words.data(), &record, sizeof(record));
    add({Record::kType, kOwnThread, ticks, words});
  }

  /// Those that have not been released, sealed. Only the last can still grow.
  const std::deque<Block>& blocks();
  /// Releases all but the last.
  void release_full();

  /// For records that are no thread's. A block of thread 0 would pass for a wiped one.
  static constexpr std::uint32_t kOwnThread = 1;

 private:
  std::deque<Block> blocks_;
  std::uint32_t thread_ = 0;
};

}  // namespace collsight::format
