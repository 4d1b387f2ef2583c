#include "base/units.hpp"

#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

template <std::size_t N>
std::string with_unit(double value, double step, const std::array<std::string_view, N>& units) {
  std::size_t unit = 0;
  for (; unit + 1 < N && std::abs(value) >= step - 0.5; ++unit) value /= step;
  if (std::abs(value) >= 99.95) return fmt::format("{:.0f} {}", value, units[unit]);
  return fmt::format("{:.3g} {}", value, units[unit]);
}

}  // namespace

Bytes parse_bytes(std::string_view text) {
  const std::string lower = lowered(trimmed(text));
  const std::size_t digits = std::min(lower.find_first_not_of("0123456789."), lower.size());
  const std::string_view number = std::string_view(lower).substr(0, digits);
  std::string_view suffix = trimmed(std::string_view(lower).substr(digits));

  unsigned shift = 0;
  if (const auto power = suffix.empty() ? std::string_view::npos : std::string_view("kmgt").find(suffix[0]);
      power != std::string_view::npos) {
    shift = 10 * (static_cast<unsigned>(power) + 1);
    suffix.remove_prefix(suffix.substr(1) == "ib" ? 2 : 1);
  }
  const std::optional<double> value = to_number<double>(number);
  if (!value || !(suffix.empty() || suffix == "b")) {
    throw Error(R"("{}" is not a size; expected a number with an optional K, M, G or T)", printable(text));
  }
  const double bytes = std::ldexp(*value, static_cast<int>(shift));
  if (bytes >= 0x1p63) throw Error(R"(size "{}" is too large)", printable(text));
  const std::optional<Bytes> whole = to_number<Bytes>(number);
  return whole ? *whole << shift : static_cast<Bytes>(bytes);
}

std::string show_bytes(Bytes bytes) {
  return with_unit<5>(static_cast<double>(bytes), 1024, {"B", "KiB", "MiB", "GiB", "TiB"});
}

std::string show_time(Nanos time) {
  // Time-outs are set in seconds, up to an hour or two, and are shown so.
  if (time > std::chrono::hours{2}) return with_unit<1>(to_seconds(time) / 3600, 1, {"h"});
  return with_unit<4>(static_cast<double>(time.count()), 1000, {"ns", "µs", "ms", "s"});
}

}  // namespace collsight
