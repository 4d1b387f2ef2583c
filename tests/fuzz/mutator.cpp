// libFuzzer seldom turns an ordinary number into an extreme one, so half of the mutations do only that.
#include <array>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>

#include "fuzz/record_mutator.hpp"
#include "probes/format/layout.hpp"

extern "C" std::size_t LLVMFuzzerMutate(char* input, std::size_t size, std::size_t room);

namespace {

/// A recording's numbers are binary, and aligned from the start of their segment.
void change_word(std::string& input, std::size_t segment, std::size_t at, std::minstd_rand& random) {
  const std::size_t width = random() % 2 == 0 ? 4 : 8;
  at -= (at - segment) % width;
  if (at + width > input.size()) return;
  const std::uint64_t power = std::uint64_t{1}
                              << (8 * width - 1 - random() % (random() % 2 == 0 ? 8 : 8 * width));
  const std::array<std::uint64_t, 5> values{0, ~std::uint64_t{0}, power, power - 1, random() % 8};
  std::memcpy(&input[at], &values.at(random() % values.size()), width);
}

/// Changes the next number, or with `all` the later ones of its kind and value too.
void change_number(std::string& input, std::size_t at, bool all, std::minstd_rand& random) {
  constexpr std::array kExtremes{"0",
                                 "1",
                                 "2",
                                 "-1",
                                 "0.000001",
                                 "1e-300",
                                 "1e12",
                                 "1e300",
                                 "nan",
                                 "inf",
                                 "1048575",
                                 "1048576",
                                 "2147483647",
                                 "4294967295",
                                 "999999999999999",
                                 "3999999999999999999",
                                 "9223372036854775807",
                                 "18446744073709551615"};
  constexpr const char* kDigits = "0123456789.";
  at = input.find_first_of(kDigits, at);
  if (at == std::string::npos) return;
  at = input.find_last_not_of(kDigits, at) + 1;
  const std::string number = input.substr(at, input.find_first_not_of(kDigits, at) - at);
  const std::string extreme = kExtremes.at(random() % kExtremes.size());
  // What leads a number, such as its key, tells which others are of its kind.
  const std::size_t from = at - std::min<std::size_t>(at, 4);
  const std::string lead = input.substr(from, at - from);
  for (at = from; at != std::string::npos;
       at = all ? input.find(lead + number, at + lead.size() + extreme.size()) : std::string::npos)
    input.replace(at + lead.size(), number.size(), extreme);
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(char* bytes, std::size_t size, std::size_t room,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 2 == 0) return LLVMFuzzerMutate(bytes, size, room);
  std::string input(bytes, size);
  const std::size_t at = random() % size;
  const auto& magic = collsight::format::kSegmentMagic;
  if (const std::size_t segment = input.rfind(magic.data(), at, magic.size()); segment != std::string::npos) {
    (random() % 3 == 0 ? change_word : collsight::fuzz::change_records)(input, segment, at, random);
  } else {
    change_number(input, at, random() % 2 == 0, random);
  }
  return input.copy(bytes, room);
}
