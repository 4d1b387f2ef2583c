#include <fmt/core.h>

#include <algorithm>

#include "analysis/diagnose/setup/setup.hpp"
#include "base/lookup.hpp"

namespace collsight {
namespace {

using format::field;

/// NCCL's bootstrap and proxy set-up use sockets on any network, but move far less than this.
constexpr Bytes kMoreThanSetUp = Bytes{256} << 20U;
/// The sampler reads the ports every two seconds.
constexpr Nanos kUntilPortsAreRead = std::chrono::seconds{5};

std::string_view net_fact(const Rank& rank, std::string_view name) {
  const Reading* net =
      first_where(rank.readings, [](const Reading& each) { return field(each.fields, "kind") == "net"; });
  return net != nullptr ? field(net->fields, name) : "";
}

bool is_efa_port(const Reading& reading) {
  const std::string_view device = field(reading.fields, "device");
  return field(reading.fields, "link_layer") == "Unknown" &&
         (device.starts_with("efa") || device.starts_with("rdmap"));
}

/// Whether a collective between nodes came and went while none of the host's EFA ports sent a byte.
bool efa_stood_idle(const Trace& trace, const Rank& rank) {
  const auto first_that_sent = [&rank](std::string_view answer) {
    return first_where(rank.readings,
                       [answer](const Reading& each) { return field(each.fields, "sent") == answer; });
  };
  const Reading* idle = first_that_sent("no");
  if (idle == nullptr || first_that_sent("yes") != nullptr) return false;
  const auto was_watched = [&](const Op& op) {
    return op.timed() && op.start > idle->time && op.end + kUntilPortsAreRead < rank.last_seen;
  };
  return std::ranges::any_of(trace.communicators, [&](const Communicator& comm) {
    const auto own = std::ranges::find(comm.members, rank.rank, &Member::rank);
    return comm.nodes > 1 && own != comm.members.end() && std::ranges::any_of(own->collectives, was_watched);
  });
}

bool sends_over_sockets(const Trace& trace, const Rank& rank) {
  // These start only with the first large message, long after the sampler has stated the transport.
  if (std::ranges::count(rank.threads, "socket_helper", &Thread::role) > 0) return true;
  if (const std::string_view transport = net_fact(rank, "transport"); !transport.empty())
    return transport == "socket";
  if (efa_stood_idle(trace, rank)) return true;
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
  return values_among(trace.ranks, &Rank::host).size() > 1 ||
         std::ranges::any_of(trace.communicators, [](const Communicator& comm) {
           return comm.nodes > 1 && std::ssize(comm.members) < comm.size;
         });
}

/// NCCL names a network even within one host, where it may carry nothing.
bool sends_over_sockets(const LoggedProcess& process, bool several_hosts) {
  return std::ranges::any_of(process.transports,
                             [](const auto& each) { return each.first.starts_with("NET/Socket"); }) ||
         (process.network == "Socket" && (process.nodes > 0 ? process.nodes > 1 : several_hosts));
}

std::map<std::string, std::string> network_settings(std::map<std::string, std::string> settings) {
  constexpr std::array<std::string_view, 4> kNames{"NCCL_IB_DISABLE", "NCCL_NET", "NCCL_IB_HCA",
                                                   "NCCL_NET_PLUGIN"};
  std::erase_if(settings, [&](const auto& each) { return std::ranges::count(kNames, each.first) == 0; });
  return settings;
}

}  // namespace

std::vector<Finding> find_transport_fallback(const Trace& trace) {
  std::vector<int> ranks;
  for (const Rank& rank : trace.ranks) {
    if (!active_ports(rank).empty() && sends_over_sockets(trace, rank)) ranks.push_back(rank.rank);
  }
  if (ranks.empty() || !spans_hosts(trace)) return {};

  const Rank& first = *trace.rank(ranks.front());
  // What all ranks do alike is the fault of none.
  Finding finding = finding_against(trace, Cause::transport_fallback,
                                    ranks.size() < trace.ranks.size() ? ranks : std::vector<int>{});
  finding.since = first.first_seen;
  finding.detail = SocketFallback{network_settings(first.settings),
                                  ranks,
                                  first.host,
                                  active_ports(first),
                                  std::string(net_fact(first, "plugin")),
                                  std::ranges::any_of(first.readings, is_efa_port)};
  return {finding};
}

void find_transport_fallback(const DebugLog& log, Assessment& assessment) {
  const bool several_hosts = values_among(log.processes, &LoggedProcess::host).size() > 1;
  std::vector<LoggedProcess> slow;
  std::ranges::copy_if(
      log.processes, std::back_inserter(slow),
      [several_hosts](const LoggedProcess& process) { return sends_over_sockets(process, several_hosts); });
  if (slow.empty()) {
    if (std::ranges::count(log.processes, "Socket", &LoggedProcess::network) > 0)
      assessment.note({NoteCode::idle_sockets});
    return;
  }
  SocketFallback fallback{.settings = network_settings(slow.front().settings),
                          .hosts = values_among(slow, &LoggedProcess::host),
                          .reasons = values_among(slow, &LoggedProcess::no_rdma),
                          .place = slow.front().place,
                          .interfaces = slow.front().interfaces};
  for (const LoggedProcess& process : log.processes) {
    if (!process.network.empty() && process.network != "Socket" && !fallback.hosts.contains(process.host))
      fallback.rdma_hosts.insert(process.host);
  }
  Finding finding{.cause = Cause::transport_fallback};
  if (!fallback.rdma_hosts.empty()) {
    std::set<int> ranks;
    for (const LoggedProcess& process : slow) {
      if (process.rank) ranks.insert(*process.rank);
    }
    finding.ranks = {ranks.begin(), ranks.end()};
    finding.host = slow.front().host;
    finding.suspect_hosts = {fallback.hosts.begin(), fallback.hosts.end()};
  }
  finding.detail = std::move(fallback);
  assessment.add(std::move(finding));
}

}  // namespace collsight
