// The words of findings on how a job was set up.
#include "output/text/findings.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

const char* remedy(ErrorKind error) {
  switch (error) {
    case ErrorKind::mismatch:
      return "Check that all ranks call the same collectives with the same sizes and settings.";
    case ErrorKind::versions_differ:
      return "Give every rank the same NCCL.";
    case ErrorKind::duplicate_gpu:
      return "Give each rank a GPU of its own: set the device from the local rank.";
    case ErrorKind::fabric:
      return "Check the link to that peer: the ports' error counters, NCCL_IB_GID_INDEX on RoCE, and whether "
             "the peer had died.";
    case ErrorKind::locked_memory:
      return "Raise the limit on locked memory: ulimit -l unlimited, or --ulimit memlock=-1 for Docker.";
    case ErrorKind::shared_memory:
      return "Give the job more /dev/shm: --shm-size=1g or --ipc=host for Docker.";
    case ErrorKind::gpu_memory:
      return "Leave NCCL some of the GPU's memory, or make the communicators before the model.";
    case ErrorKind::cuda:
      return "Check that GPU with nvidia-smi and dmesg, and that the driver suits this NCCL's CUDA.";
    case ErrorKind::no_interface:
      return "Set NCCL_SOCKET_IFNAME to an interface that this host has.";
    case ErrorKind::no_connection:
      return "Check that the hosts reach each other on NCCL_SOCKET_IFNAME, with no firewall between.";
    case ErrorKind::peer_gone:
      break;
  }
  return "The peer went away first, so the cause is in its log.";
}

std::string show_value(const SettingValue& value) {
  return fmt::format("{} on {}", value.value ? '"' + *value.value + '"' : "not set",
                     value.hosts.empty() ? show_ranks(value.ranks) : show_some(value.hosts));
}

}  // namespace

FindingText describe(const Finding& finding, const LoggedError& error) {
  return {fmt::format("NCCL reported an error{}.", finding.host.empty() ? "" : " on " + finding.host),
          {show_warning(error.warning)},
          remedy(error.error)};
}

FindingText describe(const Finding& /*finding*/, const SocketFallback& fallback) {
  constexpr std::string_view kChecks =
      "NCCL_IB_DISABLE, NCCL_NET and NCCL_IB_HCA, and that the job sees libibverbs and /dev/infiniband.";
  FindingText text;
  if (fallback.active_ports.empty()) {
    text.summary = fmt::format("NCCL sends over TCP sockets{}{}, not over RDMA.",
                               fallback.hosts.empty() ? "" : " on ", show_some(fallback.hosts));
    text.advice = fmt::format(
        "If these hosts have no InfiniBand, RoCE or EFA, that is as it should be. Otherwise check {}",
        kChecks);
  } else {
    text.summary = fmt::format("NCCL sends over TCP sockets on {}, although an RDMA port is active there.",
                               show_ranks(fallback.ranks));
    text.add("Active on {}: {}.", fallback.first_host, joined(fallback.active_ports, ", "));
    if (!fallback.plugin.empty())
      text.add("NCCL was given the net plugin {}, and does not use it.", fallback.plugin);
    text.advice = fmt::format(
        "Check {} NCCL_DEBUG=INFO prints NCCL's reason.",
        fallback.efa
            ? "that NCCL loads aws-ofi-nccl, without which it cannot use EFA, and that fi_info -p efa lists "
              "the devices where the job runs."
            : kChecks);
  }
  for (const std::string& reason : fallback.reasons) {
    if (text.evidence.size() < 3) text.add("NCCL says: {}", reason);
  }
  for (const auto& [name, value] : fallback.settings) text.add("{} is \"{}\".", name, value);
  if (!fallback.place.empty())
    text.add("The process that begins at {} uses {}.", fallback.place,
             fallback.interfaces.empty() ? "the network Socket" : fallback.interfaces);
  if (!fallback.rdma_hosts.empty())
    text.add("Another network is used on {}.", show_some(fallback.rdma_hosts));
  return text;
}

FindingText describe(const Finding& finding, const DifferingSettings& differing) {
  FindingText text{
      .summary = finding.ranks.empty()
                     ? "The ranks of one job have different NCCL settings."
                     : fmt::format("The settings of {} differ from the others'.", show_accused(finding)),
      .advice =
          "Give every rank the same NCCL version and settings: ranks that choose differently run slowly or "
          "hang."};
  for (const auto& [name, values] : differing.settings) {
    text.add("{} is {}, and {}{}.", name, show_value(values.at(1)), show_value(values.at(0)),
             values.size() > 2 ? ", with other values elsewhere" : "");
  }
  return text;
}

}  // namespace collsight
