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
constexpr std::array kErrorCounters{
    "counters/symbol_error", "counters/link_error_recovery", "counters/link_downed",
    "counters/port_rcv_errors", "counters/port_rcv_remote_physical_errors",
    "counters/port_rcv_switch_relay_errors", "counters/port_rcv_constraint_errors",
    "counters/port_xmit_discards", "counters/port_xmit_constraint_errors",
    "counters/local_link_integrity_errors", "counters/excessive_buffer_overrun_errors",
    "counters/VL15_dropped", "hw_counters/out_of_sequence", "hw_counters/packet_seq_err",
    "hw_counters/local_ack_timeout_err",
    // EFA's
    "hw_counters/rx_drops", "hw_counters/rdma_read_wr_err", "hw_counters/rdma_write_wr_err",
    "hw_counters/retrans_timeout_events"};

constexpr std::string_view kVerbsDevices = "infiniband/uverbs";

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
  set_if_known(port, "model", record::read_text(folder + "../../hca_type"));
  if (format::field(port, "link_layer") == "Unknown")
    set_if_known(port, "tx_bytes", record::read_text(folder + "hw_counters/tx_bytes"));
  for (const std::string counter : kErrorCounters) {
    const auto count = record::number_in(record::read_text(folder + counter));
    if (count) port[counter.substr(counter.find('/') + 1)] = std::to_string(*count);
  }
  return port;
}

/// The files under /dev/ that this process has open, without that beginning.
std::set<std::string> open_devices(const std::string& root) {
  constexpr std::string_view kDevices = "/dev/";
  const std::string folder = root + "/proc/self/fd/";
  std::set<std::string> devices;
  for (const std::string& fd : record::names_in(folder)) {
    std::error_code closed;
    const std::string file = std::filesystem::read_symlink(folder + fd, closed);
    if (file.starts_with(kDevices)) devices.insert(file.substr(kDevices.size()));
  }
  return devices;
}

/// Their names, such as mlx5_0.
std::set<std::string> open_rdma_devices(const std::string& root) {
  std::set<std::string> names;
  for (const std::string& device : open_devices(root)) {
    if (!device.starts_with(kVerbsDevices)) continue;
    names.insert(
        record::read_text(root + "/sys/class/infiniband_verbs" + device.substr(device.find('/')) + "/ibdev"));
  }
  names.erase("");
  return names;
}

/// The one that NCCL was told to load, or has mapped. It stays mapped if it fails to start.
std::string net_plugin(const std::string& root) {
  if (const std::string named = record::variable("NCCL_NET_PLUGIN"); !named.empty())
    return record::in_lower_case(named) == "none" ? "" : named;
  const std::string maps = record::read_text(root + "/proc/self/maps");
  const std::size_t slash = maps.find("/libnccl-net");
  return slash == std::string::npos ? "" : maps.substr(slash + 1, maps.find('\n', slash) - slash - 1);
}

/// NCCL does not tell a plugin, so this goes by the traces that each transport leaves. Empty if unsure.
std::string transport_in_use(const std::string& root, const std::vector<NamedThread>& threads,
                             bool has_plugin) {
  const auto has_thread = [&](std::string_view prefix) {
    return std::ranges::any_of(threads,
                               [&](const NamedThread& thread) { return thread.name.starts_with(prefix); });
  };
  if (has_thread("NCCL Sock") || record::in_lower_case(record::variable("NCCL_NET")) == "socket")
    return "socket";
  if (has_thread("NCCL IbAsync")) return "ib";
  const auto has_open = [devices = open_devices(root)](std::string_view prefix) {
    return std::ranges::any_of(devices,
                               [prefix](const std::string& device) { return device.starts_with(prefix); });
  };
  const std::vector<format::Fields> ports = read_ib_ports(root);
  const bool has_verbs = has_open(kVerbsDevices);
  // A plugin that works has opened the host's RDMA devices, or Slingshot's or Omni-Path's own.
  if (has_plugin) return ports.empty() || has_verbs || has_open("cxi") || has_open("hfi1") ? "" : "socket";
  // NCCL's own transport takes only InfiniBand and RoCE, and so not EFA.
  const bool other_fabric = !ports.empty() && std::ranges::all_of(ports, [](const format::Fields& port) {
    return format::field(port, "link_layer") == "Unknown";
  });
  // MPI may hold a device open for itself; but where NCCL names its threads, its own would show.
  const bool without_ib =
      other_fabric || has_thread("NCCL Service") || record::variable("NCCL_IB_DISABLE") == "1" || !has_verbs;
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

std::vector<format::Fields> PortWatch::read() {
  if (!open_) open_ = open_rdma_devices(root_);
  std::vector<format::Fields> ports = read_ib_ports(root_);
  for (format::Fields& port : ports) {
    if (!open_->empty()) port["open"] = open_->contains(port["device"]) ? "yes" : "no";
    // The count itself would make a new fact of every reading.
    if (const auto count = port.extract("tx_bytes")) {
      const std::string& first =
          first_sent_.try_emplace(port["device"] + '/' + port["port"], count.mapped()).first->second;
      port["sent"] = count.mapped() == first ? "no" : "yes";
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
  const std::string plugin = net_plugin(root);
  format::Fields net;
  set_if_known(net, "transport", transport_in_use(root, threads, !plugin.empty()));
  set_if_known(net, "plugin", plugin);
  if (!net.empty()) net["kind"] = "net";
  return net;
}

}  // namespace collsight::sampler
