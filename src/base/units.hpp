// Times and sizes, and how people type and read them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace collsight {

using Nanos = std::chrono::nanoseconds;
using Bytes = std::uint64_t;

constexpr double to_us(Nanos time) { return static_cast<double>(time.count()) / 1e3; }
constexpr double to_seconds(Nanos time) { return static_cast<double>(time.count()) / 1e9; }
/// It stops at 285 years either way, where a damaged figure would overflow. NaN gives 0.
constexpr Nanos from_us(double us) {
  constexpr double kFurthestUs = 9e15;
  if (!(us > -kFurthestUs && us < kFurthestUs)) us = us > 0 ? kFurthestUs : us < 0 ? -kFurthestUs : 0;
  return std::chrono::round<Nanos>(std::chrono::duration<double, std::micro>(us));
}
constexpr Nanos from_seconds(double seconds) { return from_us(seconds * 1e6); }
constexpr Nanos scaled(Nanos time, double factor) { return from_us(to_us(time) * factor); }

/// `part` over `whole`, or 0 where there is no whole.
constexpr double share(Nanos part, Nanos whole) {
  return whole > Nanos{0} ? to_us(part) / to_us(whole) : 0.0;
}

/// Reads "4096", "64K", "1.5 GiB" or "8mb". The suffixes are powers of 1,024, as in nccl-tests.
Bytes parse_bytes(std::string_view text);

/// Three significant digits: "512 B", "1.5 MiB"; "19 ms", "4.12 s", "26.5 h".
std::string show_bytes(Bytes bytes);
std::string show_time(Nanos time);

}  // namespace collsight
