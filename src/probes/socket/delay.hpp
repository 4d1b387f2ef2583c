// A request to slow some sends or receives down, as COLLSIGHT_SOCKET_DELAY gives it.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace collsight::socket_probe {

struct Delay {
  std::chrono::microseconds length{0};
  bool sends = true;
  bool receives = true;
  std::uint64_t min_bytes = 1;
  std::optional<int> rank;
  std::optional<int> peer;
};

/// The delay, which has no length for empty text, or what is wrong with the text.
std::variant<Delay, std::string> parse_delay(std::string_view text);

/// Sleeps for all of `length` whatever signals come. It is no cancellation point, because the bytes have
/// already moved and the caller must learn of them.
void pause_for(std::chrono::microseconds length);

}  // namespace collsight::socket_probe
