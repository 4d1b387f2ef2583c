#include "probes/socket/delay.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <limits>

#include "base/take_line.hpp"
#include "base/text.hpp"
#include "probes/writer/clock.hpp"

namespace collsight::socket_probe {
namespace {

/// A minute for each call is already a hang to every time-out in a job.
constexpr std::uint64_t kLongestDelayUs = 60'000'000;

std::string quoted(std::string_view text) {
  constexpr std::size_t kMostShown = 40;
  return '"' + std::string(text.substr(0, kMostShown)) + '"';
}

/// Gives what is wrong, or empty text.
std::string apply_setting(Delay& delay, std::string_view name, std::string_view value) {
  if (name == "calls") {
    delay.sends = value == "send" || value == "both";
    delay.receives = value == "recv" || value == "both";
    if (delay.sends || delay.receives) return {};
    return "unknown calls " + quoted(value) + "; expected send, recv or both";
  }
  if (name != "us" && name != "min-bytes" && name != "rank" && name != "peer") {
    return "unknown setting " + quoted(name) + "; expected us, calls, min-bytes, rank or peer";
  }
  const std::uint64_t most = name == "us" ? kLongestDelayUs : std::numeric_limits<int>::max();
  const std::uint64_t number = to_number<std::uint64_t>(value).value_or(UINT64_MAX);
  if (number > most) {
    return std::string(name) + " is " + quoted(value) + "; expected a whole number from 0 to " +
           std::to_string(most);
  }
  if (name == "us") delay.length = std::chrono::microseconds(number);
  if (name == "min-bytes") delay.min_bytes = number;
  if (name == "rank") delay.rank = static_cast<int>(number);
  if (name == "peer") delay.peer = static_cast<int>(number);
  return {};
}

}  // namespace

std::variant<Delay, std::string> parse_delay(std::string_view text) {
  Delay delay;
  bool lacks_length = !text.empty();
  while (!text.empty()) {
    std::string_view value = take_line(text, ',');
    const std::string_view name = take_line(value, '=');
    std::string fault = apply_setting(delay, name, value);
    if (!fault.empty()) return fault;
    if (name == "us") lacks_length = false;
  }
  if (lacks_length) return "the length is missing; add one, such as us=1000";
  return delay;
}

void pause_for(std::chrono::microseconds length) {
  constexpr std::int64_t kNsPerSecond = 1'000'000'000;
  const std::int64_t end_ns = record::monotonic_ns() + std::chrono::nanoseconds(length).count();
  const timespec end{end_ns / kNsPerSecond, end_ns % kNsPerSecond};
  while (::syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &end, nullptr) != 0 &&
         errno == EINTR) {
  }
}

}  // namespace collsight::socket_probe
