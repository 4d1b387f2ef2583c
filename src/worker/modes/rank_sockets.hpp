// One rank's dealings with the socket probe, from inside a worker.
#pragma once

#include <map>
#include <optional>
#include <string>

#include <vector>
#include "probes/socket/totals.hpp"

namespace collsight::lab {

class RankSockets {
 public:
  /// `rank` is empty if the process holds only one, whose threads are then all of them.
  explicit RankSockets(std::optional<int> rank) : rank_(rank) {}

  /// The ids of the rank's threads that have used a connection.
  [[nodiscard]] std::vector<int> threads() const;

  /// Sets the process's delay, and counts from now on.
  void begin(const std::string& delay_spec);

  /// Ends the delay, and gives the counts. They are unknown if the probe is not loaded.
  std::map<std::string, std::uint64_t> end();

 private:
  [[nodiscard]] std::map<int, socket_probe::ThreadTotals> totals() const;

  std::optional<int> rank_;
  bool probed_ = false;
  std::map<int, socket_probe::ThreadTotals> before_;
};

}  // namespace collsight::lab
