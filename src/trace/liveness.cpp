#include "trace/liveness.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>

namespace collsight {

bool may_live(const Rank& rank) {
  std::array<char, 256> this_host{};
  ::gethostname(this_host.data(), this_host.size() - 1);
  // A rank whose parent died with it may wait a while to be reaped.
  const auto is_zombie = [&rank] {
    std::string status;
    std::getline(std::ifstream(fmt::format("/proc/{}/status", rank.pid)), status, '\0');
    return status.find("\nState:\tZ") != std::string::npos;
  };
  const bool gone =
      rank.host == this_host.data() && ((::kill(rank.pid, 0) != 0 && errno == ESRCH) || is_zombie());
  return rank.ending != Ending::exited && !gone;
}

bool is_running(const Trace& trace, Nanos read_at) {
  return std::ranges::any_of(trace.ranks, [&](const Rank& rank) {
    const Nanos seen_at = Nanos{trace.began_unix_ns} + rank.last_seen + trace.clocks[rank.clock].offset;
    return read_at - seen_at < kLongestSilence && may_live(rank);
  });
}

}  // namespace collsight
