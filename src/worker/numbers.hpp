// The data types as C++ types, so that the host can make, reduce and compare their values.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <variant>

#include "model/collective.hpp"

namespace collsight::bench {

/// A float of 8 or 16 bits. It rounds to the nearest, ties to even, and what is too large becomes the
/// largest.
template <class Bits, unsigned kFractionBits, Bits kLargestBits>
class SmallFloat {
 public:
  SmallFloat() = default;
  explicit SmallFloat(double value) {
    const float size = std::fabs(static_cast<float>(value));
    const auto wide = std::bit_cast<std::uint32_t>(size);
    std::uint32_t narrow = 0;
    if (wide >> kFloatFractionBits > kBiasGap) {
      const std::uint32_t rounded = wide + (1U << (kDropped - 1)) - 1 + (wide >> kDropped & 1U);
      narrow = std::min<std::uint32_t>((rounded >> kDropped) - (kBiasGap << kFractionBits), kLargestBits);
    } else if (wide != 0) {
      narrow = static_cast<std::uint32_t>(std::nearbyint(std::ldexp(size, -kLeastExponent)));
    }
    bits_ = static_cast<Bits>(narrow | (std::signbit(value) ? kSign : 0));
  }

  explicit operator double() const {
    const std::uint32_t narrow = bits_ & (kSign - 1);
    const float size = narrow >> kFractionBits == 0
                           ? std::ldexp(static_cast<float>(narrow), kLeastExponent)
                           : std::bit_cast<float>((narrow + (kBiasGap << kFractionBits)) << kDropped);
    return (bits_ & kSign) == 0 ? size : -size;
  }

 private:
  static constexpr unsigned kFloatFractionBits = 23;
  static constexpr unsigned kDropped = kFloatFractionBits - kFractionBits;
  static constexpr std::uint32_t kSign = 1U << (8 * sizeof(Bits) - 1);
  static constexpr std::uint32_t kBias = (kSign >> kFractionBits) / 2 - 1;
  static constexpr std::uint32_t kBiasGap = 127 - kBias;
  /// Of the smallest value above 0.
  static constexpr int kLeastExponent = 1 - static_cast<int>(kBias + kFractionBits);

  Bits bits_ = 0;
};

using Float16 = SmallFloat<std::uint16_t, 10, 0x7bff>;
using BFloat16 = SmallFloat<std::uint16_t, 7, 0x7f7f>;
using Float8E4M3 = SmallFloat<std::uint8_t, 3, 0x7e>;
using Float8E5M2 = SmallFloat<std::uint8_t, 2, 0x7b>;

/// Calls `visit` with a zero of the C++ type for `type`.
auto with_number_type(DataType type, auto visit) {
  using Zero = std::variant<std::int8_t, std::uint8_t, std::int32_t, std::uint32_t, std::int64_t,
                            std::uint64_t, Float16, float, double, BFloat16, Float8E4M3, Float8E5M2>;
  // In the order of `DataType`.
  static constexpr std::array<Zero, 12> kZeros{
      std::int8_t{}, std::uint8_t{}, std::int32_t{}, std::uint32_t{}, std::int64_t{}, std::uint64_t{},
      Float16{},     float{},        double{},       BFloat16{},      Float8E4M3{},   Float8E5M2{}};
  return std::visit(visit, kZeros.at(static_cast<std::size_t>(type)));
}

constexpr bool is_whole(DataType type) { return type <= DataType::uint64; }

/// `avg` and `mulsum` are sums here.
constexpr double reduce_two(Reduction reduction, double a, double b) {
  if (reduction == Reduction::prod) return a * b;
  if (reduction == Reduction::max) return std::max(a, b);
  return reduction == Reduction::min ? std::min(a, b) : a + b;
}

/// `value` as an element of `type`, in the first bytes of the result.
inline std::uint64_t encoded(DataType type, double value) {
  return with_number_type(type, [value]<class Number>(Number) {
    const auto number = static_cast<Number>(value);
    std::uint64_t bits = 0;
    std::memcpy(&bits, &number, sizeof number);
    return bits;
  });
}

/// The nearest value that `type` holds.
inline double rounded_to(DataType type, double value) {
  return with_number_type(
      type, [value]<class Number>(Number) { return static_cast<double>(static_cast<Number>(value)); });
}

}  // namespace collsight::bench
