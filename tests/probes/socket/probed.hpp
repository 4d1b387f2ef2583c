// Runs the test job under the socket probe, and sums what it recorded.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>

#include "probes/writer/clock.hpp"
#include "support/records.hpp"
#include "support/shell.hpp"

namespace collsight::test {

using format::SocketCall;
using format::SocketUseRecord;

/// AddressSanitizer wants to be first among the preloaded.
inline const std::string kPreload =
    "env ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0  "
    "LD_PRELOAD=$BUILD/lib/libcollsight-socket.so ";

inline void add(SocketUseRecord& sum, const SocketUseRecord& use) {
  sum.calls += use.calls;
  sum.would_block += use.would_block;
  sum.delayed_calls += use.delayed_calls;
  sum.bytes += use.bytes;
  sum.busy_ticks += use.busy_ticks;
  sum.moving_ticks += use.moving_ticks;
}

inline std::map<std::uint32_t, SocketUseRecord> by_connection(const Written& written, SocketCall call) {
  std::map<std::uint32_t, SocketUseRecord> sums;
  for (const SocketUseRecord& use : written.all<SocketUseRecord>()) {
    if (use.call == call) add(sums[use.connection], use);
  }
  return sums;
}

template <class Number>
std::uint64_t total(const Written& written, SocketCall call, Number SocketUseRecord::*member) {
  std::uint64_t sum = 0;
  for (const auto& [connection, use] : by_connection(written, call)) sum += use.*member;
  return sum;
}

inline std::string connection_field(const Written& written, std::uint32_t connection, std::string_view name) {
  for (const format::Fields& fact : written.facts_of("connection")) {
    if (format::field(fact, "fact") == std::to_string(connection))
      return std::string(format::field(fact, name));
  }
  ADD_FAILURE() << "no fact for connection " << connection;
  return {};
}

/// The sends of each rank to each other, under keys such as "0>2". A rank's connections may be in any writer.
inline std::map<std::string, SocketUseRecord> sends_by_link(const std::vector<Written>& writers) {
  using format::field;
  const auto rank_of = [](const Written& writer, const format::Fields& fact) {
    return std::string(field(fact.contains("rank") ? fact : writer.process, "rank"));
  };
  std::map<std::pair<std::string, std::string>, std::string> rank_at;
  for (const Written& writer : writers) {
    for (const format::Fields& fact : writer.facts_of("connection")) {
      rank_at[{fact.at("local"), std::string(field(fact, "remote"))}] = rank_of(writer, fact);
    }
  }
  std::map<std::string, SocketUseRecord> links;
  for (const Written& writer : writers) {
    auto sends = by_connection(writer, SocketCall::send);
    for (const format::Fields& fact : writer.facts_of("connection")) {
      const auto peer = rank_at.find({std::string(field(fact, "remote")), fact.at("local")});
      if (peer == rank_at.end()) continue;
      add(links[rank_of(writer, fact) + ">" + peer->second], sends[std::stoul(fact.at("fact"))]);
    }
  }
  return links;
}

class Probed : public ::testing::Test {
 protected:
  /// Expects the job to succeed and to leave one writer, which it gives.
  Written record(const std::string& scenario, const std::string& variables = {}) {
    outcome =
        scratch.run(kPreload + "COLLSIGHT_DIR=out " + variables + " $BUILD/tests/socket_job " + scenario);
    EXPECT_EQ(outcome.status, 0) << outcome;
    std::vector<Written> writers = read_written(scratch / "out");
    EXPECT_EQ(writers.size(), 1U);
    return writers.empty() ? Written{} : std::move(writers.front());
  }

  [[nodiscard]] double milliseconds(std::uint64_t ticks) const {
    const format::ClockPair now = record::read_clocks();
    return static_cast<double>(ticks) * static_cast<double>(now.monotonic_ns - began.monotonic_ns) /
           static_cast<double>(now.ticks - began.ticks) / 1e6;
  }

  format::ClockPair began = record::read_clocks();
  Scratch scratch;
  Outcome outcome;
};

}  // namespace collsight::test
