// What one writer recorded, on its host's monotonic clock, before it is known which ranks that belongs to.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "trace/tick_clock.hpp"
#include "trace/trace.hpp"
#include "trace/writer_log.hpp"

namespace collsight {

/// The most ranks that a recording may claim.
constexpr int kMostRanks = 1 << 20;

constexpr bool records_collectives(std::string_view probe) { return probe != "socket" && probe != "cupti"; }

/// A field that is a number from 0 up.
template <class Number = int>
std::optional<Number> number_field(const format::Fields& fields, std::string_view name) {
  const std::optional<Number> number = to_number<Number>(format::field(fields, name));
  return number && *number >= Number{0} ? number : std::nullopt;
}

/// A member, with what its writer said of the communicator.
struct Membership {
  std::uint64_t id = 0;
  std::string name;
  int size = 0;
  int nodes = 0;
  int slot = 0;
  std::optional<int> device;
  std::string gpu;
  std::uint32_t number = 0;
  std::set<std::uint32_t> threads;  ///< Those seen working for it.
  Member member;
};

template <class Event>
struct OnConnection {
  Event event;
  std::uint32_t connection = 0;
};

struct WriterTrace {
  format::Fields process;
  Nanos wall_offset{};
  /// What holds for every rank of the process, and the marks, threads and readings of them all.
  Rank shared;
  std::vector<Membership> memberships;
  std::vector<std::pair<int, Transfer>> foreign_transfers;  ///< With the process that owns the op.
  std::map<std::uint32_t, format::Fields> connections;
  std::vector<OnConnection<SocketUse>> socket_uses;
  std::vector<OnConnection<SocketMove>> socket_moves;
  std::vector<std::pair<int, GpuActivity>> activities;  ///< With the device. Names are ids of facts.
  std::map<std::uint32_t, std::string> names;
  std::uint64_t id = 0;
  std::string folder;
  std::vector<Note> warnings;
  std::set<std::string> probe_warnings;  ///< Which many processes may share.
};

/// `segments` are the writer's, oldest first, and `log` holds their records.
WriterTrace make_writer_trace(std::span<const SegmentReader> segments, const WriterLog& log);

/// The part of that which sorts the ops and transfers into communicators.
void add_memberships(std::span<const StatedFact> facts, const WriterLog& log, TickClock& clock,
                     WriterTrace& writer);

/// "node-a, process 4711".
std::string show_process(const Rank& process);

}  // namespace collsight
