#include "worker/numbers.hpp"

#include <gtest/gtest.h>

#include <span>

#include "worker/pattern.hpp"

namespace collsight::bench {
namespace {

TEST(SmallFloats, HaveTheBitsThatTheirStandardsGive) {
  EXPECT_EQ(encoded(DataType::float16, 1), 0x3c00);
  EXPECT_EQ(encoded(DataType::float16, -2), 0xc000);
  EXPECT_EQ(encoded(DataType::float16, 1.0 / 3), 0x3555);
  EXPECT_EQ(encoded(DataType::float16, 0x1p-24), 1);
  EXPECT_EQ(encoded(DataType::bfloat16, 1), 0x3f80);
  EXPECT_EQ(encoded(DataType::bfloat16, 1.0 / 3), 0x3eab);
  EXPECT_EQ(encoded(DataType::float8_e4m3, 1), 0x38);
  EXPECT_EQ(encoded(DataType::float8_e4m3, 0x1p-9), 1);
  EXPECT_EQ(encoded(DataType::float8_e5m2, 1), 0x3c);
  EXPECT_EQ(encoded(DataType::float8_e5m2, 0x1p-16), 1);
}

TEST(SmallFloats, RoundTiesToEvenAndSaturate) {
  EXPECT_EQ(rounded_to(DataType::float16, 2049), 2048);
  EXPECT_EQ(rounded_to(DataType::float16, 2051), 2052);
  EXPECT_EQ(rounded_to(DataType::float16, 1e9), 65504);
  EXPECT_EQ(rounded_to(DataType::float8_e4m3, -1e9), -448);
  EXPECT_EQ(rounded_to(DataType::float8_e5m2, 1e9), 57344);
  EXPECT_EQ(rounded_to(DataType::float8_e4m3, 0x1.8p-9), 0x1p-8);
}

double folded(Reduction reduction, double a, double b) {
  if (reduction == Reduction::prod) return a * b;
  if (reduction == Reduction::max) return std::max(a, b);
  return reduction == Reduction::min ? std::min(a, b) : a + b;
}

/// As a ring does it: in the type's own arithmetic, one rank after another from `first` on.
template <class Number>
std::vector<std::byte> reduced_in_turn(Pattern& pattern, const Call& call, int ranks, int first,
                                       std::size_t count) {
  const bool premultiplies = call.reduction == Reduction::avg && !is_whole(call.type);
  std::vector<Number> results(count);
  for (int turn = 0; turn < ranks; ++turn) {
    const int rank = (first + turn) % ranks;
    const double factor = premultiplies                         ? rounded_to(call.type, 1.0 / ranks)
                          : call.reduction == Reduction::mulsum ? premultiplier(rank)
                                                                : 1;
    const std::vector<std::byte> input = pattern.elements(rank, 0, count);
    for (std::size_t at = 0; at < count; ++at) {
      const auto own = static_cast<double>(reinterpret_cast<const Number*>(input.data())[at]);
      const double a = rounded_to(call.type, own * factor);
      const auto b = static_cast<double>(results[at]);
      results[at] = static_cast<Number>(turn == 0 ? a : folded(call.reduction, a, b));
    }
  }
  if constexpr (std::is_integral_v<Number>) {
    for (Number& result : results) {
      if (call.reduction == Reduction::avg)
        result = static_cast<Number>(static_cast<std::int64_t>(result) / ranks);
    }
  }
  const std::span<const std::byte> bytes = std::as_bytes(std::span(results));
  return {bytes.begin(), bytes.end()};
}

TEST(Pattern, ReducesExactlyInEveryTypeWhateverTheOrderAndTheRanks) {
  constexpr std::size_t kCount = 24;
  for (const int ranks : {1, 2, 3, 8, 12, 128, 200}) {
    for (int kind = 0; kind < 12 * 6; ++kind) {
      const Call call{.type = static_cast<DataType>(kind / 6), .reduction = static_cast<Reduction>(kind % 6)};
      Pattern pattern(call, ranks);
      const std::vector<std::byte> played = with_number_type(call.type, [&]<class Number>(Number) {
        return reduced_in_turn<Number>(pattern, call, ranks, kind % ranks, kCount);
      });
      EXPECT_EQ(played, pattern.elements(std::nullopt, 0, kCount))
          << name(call.type) << ' ' << name(call.reduction) << ' ' << ranks;
    }
  }
}

TEST(Pattern, ResultShowsThatOneRanksInputWasLeftOut) {
  constexpr int kRanks = 8;
  constexpr std::size_t kCount = 200;
  for (int kind = 0; kind < 12 * 4; ++kind) {
    const Call call{.type = static_cast<DataType>(kind / 4), .reduction = static_cast<Reduction>(kind % 4)};
    Pattern pattern(call, kRanks);
    const std::vector<std::byte> without_last = with_number_type(call.type, [&]<class Number>(Number) {
      return reduced_in_turn<Number>(pattern, call, kRanks - 1, 0, kCount);
    });
    EXPECT_NE(without_last, pattern.elements(std::nullopt, 0, kCount))
        << name(call.type) << ' ' << name(call.reduction);
  }
}

}  // namespace
}  // namespace collsight::bench
