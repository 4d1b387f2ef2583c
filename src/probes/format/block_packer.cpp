#include "probes/format/block_packer.hpp"

#include "probes/format/records.hpp"

namespace collsight::format {
namespace {

void put(Block& block, std::uint8_t type, std::uint64_t ticks, std::span<const Word> payload) {
  block.words[block.header.used] = make_head(type, payload.size() + 1, ticks);
  std::ranges::copy(payload, block.words.begin() + static_cast<std::ptrdiff_t>(block.header.used) + 1);
  block.header.used += payload.size() + 1;
}

bool has_room(const Block& block, const RawRecord& record) {
  constexpr std::size_t kThreadChangeWords = 1 + words_for(sizeof(ThreadChange));
  return block.header.used + kThreadChangeWords + 1 + record.payload.size() <= kBlockWords &&
         head_ticks(make_head(0, 0, record.ticks), block.header.ticks) == record.ticks;
}

}  // namespace

void BlockPacker::add(const RawRecord& record) {
  if (blocks_.empty() || !has_room(blocks_.back(), record)) {
    thread_ = record.thread;
    blocks_.emplace_back().header = {kBlockMagic, thread_, record.ticks};
  }
  if (thread_ != record.thread) {
    thread_ = record.thread;
    put(blocks_.back(), ThreadChange::kType, record.ticks, std::array<Word, 1>{thread_});
  }
  put(blocks_.back(), record.type, record.ticks, record.payload);
}

const std::deque<Block>& BlockPacker::blocks() {
  for (Block& block : blocks_) {
    if (sealed_words(block.header.seal) != block.header.used)
      block.header.seal = make_seal(block.header, std::span(block.words).first(block.header.used));
  }
  return blocks_;
}

void BlockPacker::release_full() {
  while (blocks_.size() > 1) blocks_.pop_front();
}

}  // namespace collsight::format
