// The dumps of PyTorch's flight recorder: a pickle or a JSON file for each rank.
#pragma once

#include <string>
#include <vector>

#include "base/input.hpp"
#include "import/streams/unread.hpp"
#include "trace/flight_dump.hpp"
#include "trace/trace.hpp"

namespace collsight::imports {

/// A dump does not hold its rank. That is from the file's name, and -1 if the name has none.
FlightDump read_flight_pickle(Input& input, Unread& unread);
FlightDump read_flight_json(Input& input, Unread& unread);

/// Puts them in order of rank. It is an error if that leaves a doubt. `notes` gets what is odd.
void order_dumps(std::vector<FlightDump>& dumps, std::vector<std::string>& notes);

/// The calls, with times only where the recorder had timing on.
Trace trace_of(const std::vector<FlightDump>& dumps);

}  // namespace collsight::imports
