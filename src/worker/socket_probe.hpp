// A worker's calls into the socket probe. They do nothing if the probe is not loaded.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "probes/socket/totals.hpp"

namespace collsight::bench {

/// For the calling thread, and those that it creates.
void set_socket_rank(int rank);

/// For the whole process. False if the probe is not loaded, or does not understand.
bool set_socket_delay(const std::string& spec);

/// By thread, for those of `rank` that have used a connection; with no rank, for all such.
using TotalsByThread = std::map<int, socket_probe::ThreadTotals>;
TotalsByThread socket_totals(std::optional<int> rank);

}  // namespace collsight::bench
