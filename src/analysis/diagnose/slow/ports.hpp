// What the RDMA ports' own figures say: their rates beside other hosts', and their error counters.
#pragma once

#include "model/details/slow.hpp"
#include "trace/trace.hpp"

namespace collsight {

/// The ports that run below the rate that they have on other hosts, by host. Only the hosts' fastest kind of
/// port counts, because NCCL leaves slower ones to storage and management.
std::vector<SlowPort> find_slow_ports(const Trace& trace);

/// The counters that rose on the rank's host during the run.
void add_port_errors(const Trace& trace, int rank, std::vector<PortErrors>& risen);

}  // namespace collsight
