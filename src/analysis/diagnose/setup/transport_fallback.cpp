#include <fmt/core.h>

#include <algorithm>

#include "analysis/diagnose/causes.hpp"
#include "analysis/diagnose/phrases.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

using format::field;

/// NCCL's bootstrap and proxy set-up use sockets on any network, but move far less than this.
constexpr Bytes kMoreThanSetUp = Bytes{256} << 20U;

bool sends_over_sockets(const Rank& rank) {
  for (const Reading& reading : rank.readings) {
    if (field(reading.fields, "kind") == "net") return field(reading.fields, "transport") == "socket";
  }
  Bytes sent = 0;
  for (const SocketUse& use : rank.socket_uses)
    sent += use.from_nccl && use.call == format::SocketCall::send ? use.bytes : 0;
  return sent > kMoreThanSetUp;
}

std::vector<std::string> active_ports(const Rank& rank) {
  std::map<std::string, bool> active;
  for (const Reading& reading : rank.readings) {
    if (field(reading.fields, "kind") != "ib_port") continue;
    active[fmt::format("{} port {}", field(reading.fields, "device"), field(reading.fields, "port"))] =
        field(reading.fields, "state") == "active";
  }
  std::vector<std::string> ports;
  for (const auto& [port, is_active] : active) {
    if (is_active) ports.push_back(port);
  }
  return ports;
}

/// On one host there is no network to use, even for ranks that pose as separate nodes.
bool spans_hosts(const Trace& trace) {
  return std::any_of(trace.ranks.begin(), trace.ranks.end(),
                     [&trace](const Rank& rank) { return rank.host != trace.ranks.front().host; }) ||
         std::any_of(trace.communicators.begin(), trace.communicators.end(), [](const Communicator& comm) {
           return comm.nodes > 1 && std::ssize(comm.members) < comm.size;
         });
}

}  // namespace

std::vector<Finding> find_transport_fallback(const Trace& trace) {
  std::vector<int> ranks;
  for (const Rank& rank : trace.ranks) {
    if (sends_over_sockets(rank) && !active_ports(rank).empty()) ranks.push_back(rank.rank);
  }
  if (ranks.empty() || !spans_hosts(trace)) return {};

  const Rank& first = *trace.rank(ranks.front());
  Finding finding = finding_against(trace, Cause::transport_fallback, first.rank);
  finding.since = first.first_seen;
  finding.suspect_hosts.clear();
  if (ranks.size() < trace.ranks.size()) {
    for (const int rank : ranks) finding.suspect_hosts.push_back(trace.rank(rank)->host);
  }
  finding.summary = fmt::format("NCCL sends over TCP sockets on {}, although an RDMA port is active there.",
                                show_ranks(ranks));
  finding.evidence.push_back(fmt::format("Active on {}: {}.", first.host, joined(active_ports(first), ", ")));
  for (const char* name : {"NCCL_IB_DISABLE", "NCCL_NET", "NCCL_IB_HCA", "NCCL_NET_PLUGIN"}) {
    if (const auto set = first.settings.find(name); set != first.settings.end()) {
      finding.evidence.push_back(fmt::format("{} is \"{}\".", name, set->second));
    }
  }
  finding.advice =
      "Check NCCL_IB_DISABLE, NCCL_NET and NCCL_IB_HCA, and that the job sees libibverbs and "
      "/dev/infiniband. NCCL_DEBUG=INFO prints NCCL's reason.";
  return {finding};
}

}  // namespace collsight
