// Where each rank stands in its flight-recorder dump, and whom it waits for there.
#pragma once

#include <map>
#include <vector>

#include "model/details/stopped.hpp"
#include "trace/flight_dump.hpp"

namespace collsight {

struct DumpedCall {
  const ProcessGroup* group = nullptr;
  const FlightEntry* entry = nullptr;

  explicit operator bool() const { return entry != nullptr; }
};

struct DumpedRank {
  /// Its oldest unfinished call, if others have finished that: then its GPU or its watchdog has stopped.
  DumpedCall overtaken;
  /// Its oldest unfinished call that is not overtaken. None if the rank waits for nobody.
  DumpedCall waits_in;
  std::vector<int> waits_for;   ///< Empty if all have arrived.
  bool never_enqueued = false;  ///< Whether those ranks have not even enqueued it.
};

/// How far a rank has got with a group's collectives; -1 where its dump does not show.
struct GroupProgress {
  std::int64_t enqueued = -1;
  std::int64_t finished = -1;
};

struct DumpWaits {
  std::map<int, DumpedRank> ranks;  ///< Those with a dump.
  std::map<const ProcessGroup*, std::map<int, GroupProgress>> progress;
};

DumpWaits find_dump_waits(const std::vector<FlightDump>& dumps, const std::vector<ProcessGroup>& groups);

/// The job-wide rank at the other end of a send or a receive, or -1.
int peer_of(const DumpedCall& call);

CallPlace place_of(const DumpedCall& call);

}  // namespace collsight
