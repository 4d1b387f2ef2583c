#include <algorithm>
#include <array>
#include <filesystem>

#include "probes/nccl/sampler/readings.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/loaded_library.hpp"
#include "probes/writer/system_files.hpp"

namespace collsight::sampler {
namespace {

/// Those of a port's counters that count faults rather than traffic.
constexpr std::array kErrorCounters{"counters/symbol_error",
                                    "counters/link_error_recovery",
                                    "counters/link_downed",
                                    "counters/port_rcv_errors",
                                    "counters/port_rcv_remote_physical_errors",
                                    "counters/port_rcv_switch_relay_errors",
                                    "counters/port_rcv_constraint_errors",
                                    "counters/port_xmit_discards",
                                    "counters/port_xmit_constraint_errors",
                                    "counters/local_link_integrity_errors",
                                    "counters/excessive_buffer_overrun_errors",
                                    "counters/VL15_dropped",
                                    "hw_counters/out_of_sequence",
                                    "hw_counters/packet_seq_err",
                                    "hw_counters/local_ack_timeout_err"};

/// NVML's clock event reasons, by bit. The first, that the GPU is idle, slows no one.
constexpr std::array kThrottleReasons{
    "",           "application_clocks", "power_cap",      "hw_slowdown",   "sync_boost",
    "sw_thermal", "hw_thermal",         "hw_power_brake", "display_clocks"};

void set_if_known(format::Fields& fields, const char* name, std::string value) {
  if (!value.empty()) fields[name] = std::move(value);
}

/// The nearest group, from `path` upwards, that has a CPU limit to be throttled by.
format::Fields read_throttling(const std::string& mount, std::string_view path) {
  format::Fields unlimited;
  while (true) {
    const std::string stat = record::read_text(mount + std::string(path) + "/cpu.stat");
    const auto periods = record::number_in(record::value_of(stat, "nr_throttled"));
    auto us = record::number_in(record::value_of(stat, "throttled_usec"));
    if (const auto ns = record::number_in(record::value_of(stat, "throttled_time"))) us = *ns / 1000;
    if (periods && us) {
      format::Fields fact{{"kind", "cgroup"},
                          {"throttled_us", std::to_string(*us)},
                          {"throttled_periods", std::to_string(*periods)}};
      if (record::number_in(record::value_of(stat, "nr_periods")).value_or(0) > 0) return fact;
      if (unlimited.empty()) unlimited = std::move(fact);
    }
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) return unlimited;
    path = path.substr(0, slash);
  }
}

format::Fields read_ib_port(const std::string& folder) {
  format::Fields port{{"kind", "ib_port"}};
  // The file holds, say, "4: ACTIVE".
  const std::string state = record::read_text(folder + "state");
  set_if_known(port, "state", record::in_lower_case(state.substr(state.rfind(' ') + 1)));
  set_if_known(port, "link_layer", record::read_text(folder + "link_layer"));
  set_if_known(port, "rate", record::read_text(folder + "rate"));
  for (const std::string counter : kErrorCounters) {
    const auto count = record::number_in(record::read_text(folder + counter));
    if (count) port[counter.substr(counter.find('/') + 1)] = std::to_string(*count);
  }
  return port;
}

bool has_rdma_device_open(const std::string& root) {
  const std::string folder = root + "/proc/self/fd/";
  return std::ranges::any_of(record::names_in(folder), [&](const std::string& fd) {
    std::error_code closed;
    return std::filesystem::read_symlink(folder + fd, closed).string().starts_with("/dev/infiniband/uverbs");
  });
}

bool has_net_plugin(const std::string& root) {
  const std::string named = record::in_lower_case(record::variable("NCCL_NET_PLUGIN"));
  if (!named.empty()) return named != "none";
  return record::read_text(root + "/proc/self/maps").find("/libnccl-net") != std::string::npos;
}

/// NCCL does not tell a plugin, so this goes by the traces that each transport leaves. Empty if unsure.
std::string transport_in_use(const std::string& root, const std::vector<NamedThread>& threads) {
  const auto has_thread = [&](std::string_view prefix) {
    return std::ranges::any_of(threads,
                               [&](const NamedThread& thread) { return thread.name.starts_with(prefix); });
  };
  if (has_thread("NCCL Sock") || record::in_lower_case(record::variable("NCCL_NET")) == "socket")
    return "socket";
  if (has_thread("NCCL IbAsync")) return "ib";
  if (has_net_plugin(root)) return {};
  // MPI may hold a device open for itself; but where NCCL names its threads, its own would show.
  const bool without_ib =
      has_thread("NCCL Service") || record::variable("NCCL_IB_DISABLE") == "1" || !has_rdma_device_open(root);
  return without_ib ? "socket" : "";
}

}  // namespace

format::Fields read_cgroup(const std::string& root) {
  const std::string groups = record::read_text(root + "/proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH, and version 2 names no controllers.
  for (const std::string_view line : record::pieces(groups, '\n')) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && std::ranges::count(record::pieces(controllers, ','), "cpu") == 0) continue;
    const std::string mount = root + "/sys/fs/cgroup" + (controllers.empty() ? "" : "/cpu");
    if (format::Fields fact = read_throttling(mount, line.substr(second + 1)); !fact.empty()) return fact;
  }
  return {};
}

std::vector<format::Fields> read_ib_ports(const std::string& root) {
  const std::string devices = root + "/sys/class/infiniband/";
  std::vector<format::Fields> ports;
  for (const std::string& device : record::names_in(devices)) {
    const std::string folder = devices + device + "/ports/";
    for (const std::string& port : record::names_in(folder)) {
      ports.emplace_back(read_ib_port(folder + port + '/')).insert({{"device", device}, {"port", port}});
    }
  }
  return ports;
}

format::Fields read_gpu(const std::string& uuid, const std::string& pci) {
  format::Fields gpu{{"kind", "gpu"}};
  set_if_known(gpu, "gpu", uuid);
  set_if_known(gpu, "pci", pci);
  // NCCL loads and initialises NVML before it makes a communicator.
  const record::LoadedLibrary nvml("libnvidia-ml.so.1");
  void* device = nullptr;
  if (!nvml.call("nvmlDeviceGetHandleByPciBusId_v2", pci.c_str(), &device)) return gpu;
  std::array<char, 96> name{};
  if (nvml.call("nvmlDeviceGetName", device, name.data(), static_cast<unsigned>(name.size() - 1))) {
    gpu["name"] = name.data();
  }
  unsigned long long reasons = 0;
  if (!nvml.call("nvmlDeviceGetCurrentClocksEventReasons", device, &reasons) &&
      !nvml.call("nvmlDeviceGetCurrentClocksThrottleReasons", device, &reasons)) {
    return gpu;
  }
  std::string& throttle = gpu["throttle"];
  for (std::size_t bit = 1; bit < kThrottleReasons.size(); ++bit) {
    if ((reasons >> bit & 1U) != 0)
      throttle.append(throttle.empty() ? "" : ",").append(kThrottleReasons[bit]);
  }
  return gpu;
}

format::Fields read_transport(const std::string& root, const std::vector<NamedThread>& threads) {
  std::string transport = transport_in_use(root, threads);
  if (transport.empty()) return {};
  return {{"kind", "net"}, {"transport", std::move(transport)}};
}

}  // namespace collsight::sampler
