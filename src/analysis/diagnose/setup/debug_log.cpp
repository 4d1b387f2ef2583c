#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/diagnose/causes.hpp"
#include "analysis/diagnose/evidence.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

using Processes = std::vector<const LoggedProcess*>;

struct KnownWarning {
  std::string_view words;  ///< In lower case.
  Cause cause;
  std::string_view advice;
};

constexpr std::string_view kPinningAdvice =
    "Raise the limit on locked memory: ulimit -l unlimited, or --ulimit memlock=-1 for Docker.";
constexpr std::string_view kSharedMemoryAdvice =
    "Give the job more /dev/shm: --shm-size=1g or --ipc=host for Docker.";
constexpr std::string_view kMismatchAdvice =
    "Check that all ranks call the same collectives with the same sizes and settings.";
constexpr std::string_view kFabricAdvice =
    "Check the link to that peer: the ports' error counters, NCCL_IB_GID_INDEX on RoCE, and whether the peer "
    "had died.";
constexpr std::string_view kPeerGoneAdvice = "The peer went away first, so the cause is in its log.";

/// The first that fits is taken. Other warnings become notes, since NCCL gets over many.
constexpr auto kKnownWarnings = std::to_array<KnownWarning>({
    {"message truncated", Cause::mismatch, kMismatchAdvice},
    {"collective mismatch", Cause::mismatch, kMismatchAdvice},
    {"mismatched nccl version", Cause::settings_differ, "Give every rank the same NCCL."},
    {"duplicate gpu detected", Cause::error,
     "Give each rank a GPU of its own: set the device from the local rank."},
    {"got completion", Cause::error, kFabricAdvice},
    {"ibv_modify_qp failed", Cause::error, kFabricAdvice},
    {"ibv_reg_mr", Cause::error, kPinningAdvice},
    {"ibv_create_", Cause::error, kPinningAdvice},
    {"/dev/shm", Cause::error, kSharedMemoryAdvice},
    {"shared memory segment", Cause::error, kSharedMemoryAdvice},
    {"out of memory", Cause::error,
     "Leave NCCL some of the GPU's memory, or make the communicators before the model."},
    {"cuda failure", Cause::error,
     "Check that GPU with nvidia-smi and dmesg, and that the driver suits this NCCL's CUDA."},
    {"no socket interface found", Cause::error, "Set NCCL_SOCKET_IFNAME to an interface that this host has."},
    {"connect to ", Cause::error,
     "Check that the hosts reach each other on NCCL_SOCKET_IFNAME, with no firewall between."},
    {"connection closed by remote peer", Cause::error, kPeerGoneAdvice},
    {"connection reset by peer", Cause::error, kPeerGoneAdvice},
});

std::string show_some(const std::set<std::string>& texts) {
  constexpr std::size_t kShown = 4;
  const std::vector<std::string> first(
      texts.begin(), std::next(texts.begin(), static_cast<std::ptrdiff_t>(std::min(kShown, texts.size()))));
  return joined(first, ", ") +
         (texts.size() > kShown ? fmt::format(" and {} more", texts.size() - kShown) : "");
}

std::set<std::string> values_among(const Processes& processes, std::string LoggedProcess::*member) {
  std::set<std::string> values;
  for (const LoggedProcess* process : processes) values.insert(process->*member);
  values.erase("");
  return values;
}

std::string show_warning(const LoggedWarning& warning) {
  return fmt::format("{}{}{}, first at {}: {}", warning.count == 1 ? "Once" : counted(warning.count, "time"),
                     warning.hosts.empty() ? "" : " on ", show_some(warning.hosts), warning.place,
                     warning.text);
}

/// One error brings on others, so only the first that is not a mere echo becomes a finding.
void add_warnings(const DebugLog& log, bool survived, Diagnosis& diagnosis) {
  constexpr std::size_t kMostWarningNotes = 6;
  const LoggedWarning* first = nullptr;
  const KnownWarning* kind = nullptr;
  for (const LoggedWarning& warning : survived ? std::span<const LoggedWarning>() : log.warnings) {
    const auto* known =
        std::ranges::find_if(kKnownWarnings, [text = lowered(warning.text)](const KnownWarning& each) {
          return text.find(each.words) != std::string::npos;
        });
    if (known == kKnownWarnings.end() ||
        (kind != nullptr && (kind->advice != kPeerGoneAdvice || known->advice == kPeerGoneAdvice)))
      continue;
    first = &warning;
    kind = known;
  }
  if (first != nullptr) {
    Finding finding{
        .cause = kind->cause,
        .host = first->host,
        .summary = fmt::format("NCCL reported an error{}.", first->host.empty() ? "" : " on " + first->host),
        .evidence = {show_warning(*first)},
        .advice = std::string(kind->advice)};
    for (const LoggedProcess& process : log.processes) {
      if (process.host == first->host && process.pid == first->pid) finding.rank = process.rank;
    }
    // The benchmark's own last words only say that NCCL failed.
    std::erase_if(diagnosis.findings, [&finding](const Finding& each) {
      if (each.cause == Cause::error) finding.evidence.push_back(each.evidence.front());
      return each.cause == Cause::error;
    });
    add_finding(diagnosis, std::move(finding));
  }
  std::size_t others = 0;
  for (const LoggedWarning& warning : log.warnings) {
    if (&warning != first && ++others <= kMostWarningNotes)
      diagnosis.notes.push_back("NCCL warned. " + show_warning(warning));
  }
  if (others > kMostWarningNotes)
    diagnosis.notes.push_back(
        fmt::format("And {} of warning.", counted(others - kMostWarningNotes, "more kind")));
}

/// NCCL names a network even within one host, where it may carry nothing.
bool sends_by_socket(const LoggedProcess& process, bool several_hosts) {
  const auto uses = [&process](const char* way) {
    return std::ranges::any_of(process.transports,
                               [way](const auto& each) { return each.first.starts_with(way); });
  };
  return uses("NET/Socket") ||
         (process.network == "Socket" && (process.nodes > 0 ? process.nodes > 1 : several_hosts));
}

void add_fallback(const Processes& all, Diagnosis& diagnosis) {
  const std::set<std::string> hosts = values_among(all, &LoggedProcess::host);
  Processes slow = all;
  std::erase_if(slow,
                [&](const LoggedProcess* process) { return !sends_by_socket(*process, hosts.size() > 1); });
  if (slow.empty()) {
    if (values_among(all, &LoggedProcess::network).contains("Socket"))
      diagnosis.notes.emplace_back(
          "NCCL's network is TCP sockets. The log shows no traffic on it, but a job on several hosts would "
          "use it.");
    return;
  }
  const std::set<std::string> slow_hosts = values_among(slow, &LoggedProcess::host);
  const LoggedProcess& first = *slow.front();
  Finding finding{.cause = Cause::transport_fallback,
                  .summary = fmt::format("NCCL sends over TCP sockets{}{}, not over RDMA.",
                                         slow_hosts.empty() ? "" : " on ", show_some(slow_hosts)),
                  .advice =
                      "If these hosts have no InfiniBand, RoCE or EFA, that is as it should be. Otherwise "
                      "check NCCL_IB_DISABLE, "
                      "NCCL_NET and NCCL_IB_HCA, and that the job sees libibverbs and /dev/infiniband."};
  for (const std::string& reason : values_among(slow, &LoggedProcess::no_rdma)) {
    if (finding.evidence.size() < 3) finding.evidence.push_back("NCCL says: " + reason);
  }
  for (const char* name : {"NCCL_IB_DISABLE", "NCCL_NET", "NCCL_IB_HCA", "NCCL_NET_PLUGIN"}) {
    if (first.settings.contains(name))
      finding.evidence.push_back(fmt::format("{} is \"{}\".", name, first.settings.at(name)));
  }
  finding.evidence.push_back(fmt::format("The process that begins at {} uses {}.", first.place,
                                         first.interfaces.empty() ? "the network Socket" : first.interfaces));
  std::set<std::string> fast_hosts;
  for (const LoggedProcess* process : all) {
    if (!process->network.empty() && process->network != "Socket" && !slow_hosts.contains(process->host))
      fast_hosts.insert(process->host);
  }
  if (!fast_hosts.empty()) {
    finding.rank = first.rank;
    finding.host = first.host;
    finding.suspect_hosts = {slow_hosts.begin(), slow_hosts.end()};
    finding.evidence.push_back(fmt::format("Another network is used on {}.", show_some(fast_hosts)));
  }
  add_finding(diagnosis, std::move(finding));
}

/// NCCL prints a setting only where it reads it, so a process that lacks one may still have it.
void add_differences(const Processes& job, Diagnosis& diagnosis) {
  std::set<int> ranks;
  std::map<std::string, std::map<std::string, Processes>> settings;
  for (const LoggedProcess* process : job) {
    // Old logs have no id to tell jobs apart, and a rank that comes twice shows that there are several.
    if (process->rank && !ranks.insert(*process->rank).second) return;
    if (!process->version.empty()) settings["The version"][process->version].push_back(process);
    for (const auto& [name, value] : process->settings) {
      if (!may_differ_between_ranks(name)) settings[name][value].push_back(process);
    }
  }
  Finding finding{.cause = Cause::settings_differ,
                  .summary = "The ranks of one job have different NCCL settings.",
                  .advice =
                      "Give every rank the same NCCL version and settings: ranks that choose differently run "
                      "slowly or hang."};
  for (const auto& [name, values] : settings) {
    if (values.size() < 2) continue;
    std::vector<std::string> sides;
    for (const auto& [value, processes] : values) {
      if (sides.size() < 4)
        sides.push_back(
            fmt::format("\"{}\" on {}", value, show_some(values_among(processes, &LoggedProcess::host))));
    }
    finding.evidence.push_back(fmt::format("{} is {}.", name, joined(sides, "; ")));
    if (finding.evidence.size() > 1) continue;
    const LoggedProcess& odd = *std::ranges::min_element(values, {}, [](const auto& each) {
                                  return each.second.size();
                                })->second.front();
    finding.rank = odd.rank;
    finding.host = odd.host;
  }
  if (!finding.evidence.empty()) add_finding(diagnosis, std::move(finding));
}

void add_log_facts(const DebugLog& log, const Processes& all, Diagnosis& diagnosis) {
  const auto add = [&diagnosis](const std::string& label, const std::set<std::string>& values) {
    const bool known = std::ranges::count(diagnosis.facts, label, &Fact::first) > 0;
    if (!values.empty() && !known) diagnosis.facts.emplace_back(label, show_some(values));
  };
  add("Library", log.versions);
  add("CUDA driver", values_among(all, &LoggedProcess::cuda_driver));
  add("Hosts", values_among(all, &LoggedProcess::host));
  add("Network", values_among(all, &LoggedProcess::network));
  std::map<std::string, std::uint64_t> transports;
  std::map<std::string, std::set<std::string>> settings;
  for (const LoggedProcess* process : all) {
    for (const auto& [transport, count] : process->transports) transports[transport] += count;
    for (const auto& [name, value] : process->settings) settings[name].insert(value);
  }
  std::vector<std::string> ways;
  ways.reserve(transports.size());
  for (const auto& [transport, count] : transports) ways.push_back(fmt::format("{} ({})", transport, count));
  if (!ways.empty()) diagnosis.facts.emplace_back("Connections", joined(ways, ", "));
  for (const auto& [name, values] : settings) add(name, values);
  if (transports.contains("NET/IB") && !transports.contains("NET/IB/GDRDMA"))
    diagnosis.notes.emplace_back(
        "InfiniBand is used without GPUDirect RDMA, so data passes through the hosts' memory.");
}

}  // namespace

bool judge_debug_log(const DebugLog& log, bool survived, Diagnosis& diagnosis) {
  Processes all;
  Processes unready;
  std::map<std::pair<std::string, int>, Processes> jobs;
  for (const LoggedProcess& process : log.processes) {
    all.push_back(&process);
    if (process.ranks > 0) jobs[{process.job, process.ranks}].push_back(&process);
    if (process.began > process.ready) unready.push_back(&process);
    if (!diagnosis.level) diagnosis.ranks = std::max(diagnosis.ranks, process.ranks);
  }
  add_warnings(log, survived, diagnosis);
  add_fallback(all, diagnosis);
  for (const auto& [id, job] : jobs) add_differences(job, diagnosis);
  add_log_facts(log, all, diagnosis);
  if (!unready.empty() && !survived) {
    diagnosis.notes.push_back(
        fmt::format("On {}, the set-up of a communicator began and did not end: the log is cut short, or the "
                    "job failed or hung there.",
                    show_some(values_among(unready, &LoggedProcess::host))));
  }
  if (!survived && !diagnosis.level)
    diagnosis.notes.emplace_back("NCCL's log has no times. Late ranks and hangs need collsight record.");
  return log.warnings.empty() && unready.empty() &&
         std::ranges::any_of(all, [](const LoggedProcess* process) { return process->ready > 0; });
}

}  // namespace collsight
