#include "analysis/diagnose/speed/wiring.hpp"

#include <algorithm>

#include "base/lookup.hpp"

namespace collsight {
namespace {

using Processes = std::span<const LoggedProcess* const>;

bool connects_by(const LoggedProcess& process, std::string_view transport) {
  return std::ranges::any_of(process.transports,
                             [transport](const auto& each) { return each.first.starts_with(transport); });
}

void place_ranks(const BenchmarkRun& run, int ranks, Processes processes, Wiring& wiring) {
  std::map<std::string_view, int> by_host;
  std::set<std::tuple<std::string_view, std::string_view, std::optional<int>>> gpus;
  for (const RankLocation& rank : run.locations) {
    ++by_host[rank.host];
    // Old logs give only the bus, which two GPUs may share, and a container calls its one GPU 0.
    wiring.shares_gpus |=
        !gpus.emplace(rank.host, rank.pci, rank.device).second && rank.pci.size() > std::size("0x00") - 1;
  }
  int nodes = 0;
  for (const LoggedProcess* process : processes) nodes = std::max(nodes, process->nodes);
  // People leave out the middle or the end of a long list. NCCL counts a rack that NVLink joins as one node.
  if (std::ssize(run.locations) == ranks) {
    wiring.hosts = std::max(static_cast<int>(by_host.size()), nodes);
  } else if (nodes > 1 || by_host.size() < 2) {
    wiring.hosts = nodes;
  } else {
    int most = 1;
    for (const RankLocation& rank : run.locations)
      most = std::max({most, by_host[rank.host], rank.device.value_or(0) + 1});
    wiring.hosts = std::max(2, ranks / most);
  }
  if (wiring.hosts == 0) return;
  wiring.gpus_per_host = std::max(1, ranks / wiring.hosts);
  // The host with the fewest sets the pace.
  for (const auto& [host, count] : by_host) {
    if (std::ssize(run.locations) == ranks) wiring.gpus_per_host = std::min(wiring.gpus_per_host, count);
  }
}

/// Keeps the cards of one rate that carry most, on the host with the most. Those of other rates are for
/// storage.
void count_cards(const std::map<std::string, double>& cards, Wiring& wiring) {
  std::map<double, int> by_rate;
  for (const auto& [name, gbps] : cards) ++by_rate[gbps];
  const auto merit = [&wiring](double gbps, int count) {
    return std::pair(gbps * std::min(count, wiring.gpus_per_host), count);
  };
  for (const auto& [gbps, count] : by_rate) {
    if (merit(gbps, count) <= merit(wiring.card_gbps, wiring.cards)) continue;
    wiring.most_cards = wiring.cards = count;
    wiring.card_gbps = gbps;
  }
}

void add_clue(SpeedClue clue, Wiring& wiring) {
  if (std::ranges::count(wiring.clues, clue.suspect, &SpeedClue::suspect) == 0)
    wiring.clues.push_back(std::move(clue));
}

void read_network(Processes processes, Wiring& wiring) {
  std::map<std::string_view, std::set<int>> used;
  std::map<std::string_view, int> seen;
  for (const LoggedProcess* process : processes) {
    count_cards(process->cards, wiring);
    if (wiring.network != "Socket" && !process->network.empty()) wiring.network = process->network;
    used[process->host].insert(process->cards_used.begin(), process->cards_used.end());
    ++seen[process->host];
  }
  const auto any_connects_by = [processes](std::string_view transport) {
    return std::ranges::any_of(
        processes, [transport](const LoggedProcess* each) { return connects_by(*each, transport); });
  };
  if (any_connects_by("P2P/MNNVL") && !any_connects_by("NET/")) {
    wiring.network = "MNNVL";
    wiring.cards = 0;
  } else if (wiring.network == "Socket") {
    wiring.cards = 0;
    add_clue({SpeedSuspect::sockets}, wiring);
  }
  if (const std::set<std::string> hosts = hosts_without_gpudirect(processes); !hosts.empty())
    add_clue({SpeedSuspect::no_gpudirect, *hosts.begin()}, wiring);
  const int useful = std::min(wiring.cards, wiring.gpus_per_host);
  for (const auto& [host, cards] : used) {
    if (!cards.empty() && seen[host] >= wiring.gpus_per_host && 2 * std::ssize(cards) <= useful)
      add_clue({SpeedSuspect::few_cards,
                std::string(host),
                {},
                static_cast<double>(cards.size()),
                static_cast<double>(useful)},
               wiring);
  }
}

void read_hosts_inside(const BenchmarkRun& run, Processes processes, Wiring& wiring) {
  if (wiring.gpus_per_host > 1 && run.setting("NCCL_P2P_DISABLE") == "1")
    add_clue({.suspect = SpeedSuspect::no_peer_access, .name = "NCCL_P2P_DISABLE"}, wiring);
  std::string topology_file = run.setting("NCCL_TOPO_FILE");
  for (const LoggedProcess* process : processes) {
    if (connects_by(*process, "SHM") || (wiring.hosts == 1 && connects_by(*process, "NET/")))
      add_clue({SpeedSuspect::no_peer_access, process->host}, wiring);
    if (const std::set<double>& rates = process->gpu_pcie_gbps;
        !rates.empty() && 2 * *rates.begin() <= *rates.rbegin())
      add_clue({SpeedSuspect::slow_pcie, process->host, {}, *rates.begin(), *rates.rbegin()}, wiring);
    if (!process->topology_file.empty()) topology_file = process->topology_file;
  }
  if (!topology_file.empty())
    add_clue({.suspect = SpeedSuspect::topology_file, .name = topology_file}, wiring);
}

void read_own_survey(const BenchmarkRun& run, Wiring& wiring) {
  std::map<std::string_view, std::map<std::string, double>> cards;
  std::set<std::string> cliques;
  int alike = 1;
  for (const RankLocation& rank : run.locations) {
    if (!rank.hardware) continue;
    const RankHardware& own = *rank.hardware;
    if (!wiring.hardware || own.nvlinks > wiring.hardware->nvlinks) wiring.hardware = own;
    cliques.insert(own.clique);
    // An idle link drops to an older generation, so only its lanes tell.
    const auto check = [&](const std::optional<PcieLink>& link, const std::string& name) {
      if (link && link->lanes > 0 && link->lanes < link->most_lanes)
        add_clue({SpeedSuspect::narrow_pcie, rank.host, name, static_cast<double>(link->lanes),
                  static_cast<double>(link->most_lanes)},
                 wiring);
    };
    if (wiring.hosts > 1 || (own.nvlinks == 0 && !own.nvlinks_unknown)) check(own.pcie, "GPU " + rank.pci);
    if (wiring.hosts == 1 || !own.port) continue;
    alike = std::max(alike, own.port->alike);
    check(own.port->pcie, own.port->name);
    cards[rank.host][own.port->name] = own.port->gbps;
  }
  const int most_links = wiring.hardware ? wiring.hardware->nvlinks : 0;
  for (const RankLocation& rank : run.locations) {
    if (rank.hardware && wiring.hardware && wiring.hardware->nvswitch && !rank.hardware->nvlinks_unknown &&
        rank.hardware->nvlinks < most_links)
      add_clue({SpeedSuspect::nvlinks_down, rank.host, "GPU " + rank.pci,
                static_cast<double>(rank.hardware->nvlinks), static_cast<double>(most_links)},
               wiring);
  }
  if (wiring.hosts > 1 && cliques.size() == 1 && !cliques.contains("")) {
    wiring.network = "MNNVL";
    return;
  }
  for (const auto& [host, own] : cards) count_cards(own, wiring);
  if (!cards.empty()) wiring.network = "IB";
  wiring.most_cards *= alike;
}

}  // namespace

ProcessIndex::ProcessIndex(const Evidence& evidence) {
  for (const LoggedProcess& process : evidence.log.processes) {
    by_pid_[{short_name(process.host), process.pid}].push_back(&process);
    by_file_[file_of(process.place)].push_back(&process);
  }
  for (const BenchmarkRun& run : evidence.runs) ++runs_in_file_[run.file];
}

std::vector<const LoggedProcess*> ProcessIndex::of(const BenchmarkRun& run) const {
  const auto* beside = value_for(by_file_, std::string_view(run.file));
  if (beside != nullptr && runs_in_file_.at(run.file) == 1) return *beside;
  std::set<const LoggedProcess*> found;
  for (const RankLocation& rank : run.locations) {
    const auto* same = value_for(by_pid_, std::pair(short_name(rank.host), rank.pid));
    // In containers, each run has the same pids.
    for (const LoggedProcess* process : same != nullptr ? Processes(*same) : Processes()) {
      const std::string_view file = file_of(process->place);
      if (file == run.file || (same->size() == 1 && !runs_in_file_.contains(file))) found.insert(process);
    }
  }
  return {found.begin(), found.end()};
}

Wiring wiring_of(const BenchmarkRun& run, int ranks, Processes processes) {
  Wiring wiring{.gpu = run.setting("gpu"), .groups = run.groups};
  place_ranks(run, ranks, processes, wiring);
  if (wiring.hosts > 1) read_network(processes, wiring);
  if (wiring.hosts > 1 && run.setting("NCCL_IB_DISABLE") == "1" && wiring.network.empty())
    add_clue({.suspect = SpeedSuspect::sockets, .name = "NCCL_IB_DISABLE"}, wiring);
  read_hosts_inside(run, processes, wiring);
  read_own_survey(run, wiring);
  std::ranges::sort(wiring.clues, {}, &SpeedClue::suspect);
  return wiring;
}

}  // namespace collsight
