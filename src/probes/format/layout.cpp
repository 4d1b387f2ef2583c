#include "probes/format/layout.hpp"

#include <cstring>
#include <vector>

namespace collsight::format {
namespace {

/// Every step is one-to-one, so a change to any one word changes the state.
constexpr std::uint64_t mix(std::uint64_t state, Word word) {
  constexpr std::uint64_t kOddGoldenRatio = 0x9e3779b97f4a7c15;
  return std::rotl((state ^ word) * kOddGoldenRatio, 29);
}

}  // namespace

std::uint64_t checksum(std::span<const Word> words, std::uint64_t seed) {
  // Four independent sums keep the multiplier busy.
  std::uint64_t a = seed;
  std::uint64_t b = 1;
  std::uint64_t c = 2;
  std::uint64_t d = 3;
  std::size_t at = 0;
  for (; at + 4 <= words.size(); at += 4) {
    a = mix(a, words[at]);
    b = mix(b, words[at + 1]);
    c = mix(c, words[at + 2]);
    d = mix(d, words[at + 3]);
  }
  for (; at < words.size(); ++at) a = mix(a, words[at]);
  return mix(mix(mix(mix(mix(words.size(), a), b), c), d), 0);
}

std::uint64_t header_checksum(std::span<const Word> words, std::uint64_t fields_bytes) {
  constexpr std::size_t kFirst = offsetof(SegmentHeader, writer) / sizeof(Word);
  const std::size_t end = words_for(sizeof(SegmentHeader) + fields_bytes);
  // The second word holds the version and the header's length.
  return checksum(words.subspan(kFirst, end - kFirst), words[1]);
}

std::string encode_header(const SegmentHeader& header, std::string_view fields) {
  std::vector<Word> words(words_for(header.header_bytes));
  std::memcpy(words.data(), &header, sizeof(header));
  fields.copy(reinterpret_cast<char*>(words.data()) + sizeof(header), fields.size());
  words[offsetof(SegmentHeader, checksum) / sizeof(Word)] = header_checksum(words, fields.size());
  return {reinterpret_cast<const char*>(words.data()), header.header_bytes};
}

std::uint64_t make_seal(const BlockHeader& header, std::span<const Word> words) {
  return checksum(words, mix(header.thread, header.ticks)) << 16U | words.size();
}

}  // namespace collsight::format
