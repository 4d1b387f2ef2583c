#include "fuzz/record_mutator.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <vector>

#include "probes/format/layout.hpp"

namespace collsight::fuzz {
namespace {

using format::Word;

template <class Value>
Value read(const std::string& input, std::size_t at) {
  Value value{};
  std::memcpy(&value, &input[at], sizeof(value));
  return value;
}

/// Where the records of the segment's first block begin. An input has no room for a second.
std::vector<std::size_t> find_records(const std::string& input, std::size_t segment) {
  if (segment + sizeof(format::SegmentHeader) > input.size()) return {};
  std::size_t at = segment + read<format::SegmentHeader>(input, segment).header_bytes;
  if (at + sizeof(format::BlockHeader) > input.size()) return {};
  const std::size_t used = std::min<std::size_t>(read<format::BlockHeader>(input, at).used, input.size());
  at += sizeof(format::BlockHeader);
  const std::size_t end = std::min(input.size(), at + used * sizeof(Word));
  std::vector<std::size_t> starts;
  while (at + sizeof(Word) <= end) {
    const std::size_t bytes = format::head_words(read<Word>(input, at)) * sizeof(Word);
    if (bytes == 0 || at + bytes > end) break;
    starts.push_back(at);
    at += bytes;
  }
  return starts;
}

std::function<Word(Word)> draw_change(std::minstd_rand& random) {
  const Word power = Word{1} << (63 - random() % (random() % 2 == 0 ? 8 : 64));
  const std::array<std::function<Word(Word)>, 6> changes{
      [](Word) { return Word{0}; },
      [power](Word) { return power - 1; },
      [power](Word old) { return old + power; },
      [power](Word old) { return old - power; },
      [power](Word old) { return old ^ power; },
      [power, sum = Word{0}](Word old) mutable { return old + (sum += power); }};
  return changes.at(random() % changes.size());
}

}  // namespace

void change_records(std::string& input, std::size_t segment, std::size_t at, std::minstd_rand& random) {
  constexpr Word kTypeAndLength = 0xffff;
  std::vector<std::size_t> starts = find_records(input, segment);
  std::erase_if(starts, [at](std::size_t start) { return start < at; });
  if (starts.empty()) return;
  const Word kind = read<Word>(input, starts.front()) & kTypeAndLength;
  std::erase_if(starts,
                [&](std::size_t start) { return (read<Word>(input, start) & kTypeAndLength) != kind; });

  const std::size_t word = random() % format::head_words(kind);
  const std::size_t stride = std::array<std::size_t, 4>{1, 2, 3, starts.size()}.at(random() % 4);
  // Readers skip type 0, so a head that gets it stands for a lost record.
  const Word new_kind = random() % 4 == 0 ? kind & ~Word{0xff} : kind;
  const std::function<Word(Word)> change = draw_change(random);
  for (std::size_t nth = 0; nth < starts.size(); nth += stride) {
    const std::size_t place = starts[nth] + word * sizeof(Word);
    Word changed = change(read<Word>(input, place));
    if (word == 0) changed = (changed & ~kTypeAndLength) | new_kind;
    std::memcpy(&input[place], &changed, sizeof(changed));
  }
}

}  // namespace collsight::fuzz
