#include "workflows/campaign/campaign.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"
#include "launch/interrupt.hpp"

namespace collsight::campaign {
namespace {

using launch::LauncherKind;
using CommandWords = std::vector<std::string>;

/// These are the values of msmodeling's own campaign.
constexpr int kUsualRanksPerNode = 16;
constexpr int kUsualMasterPort = 29700;
constexpr Bytes kSmallestCampaignMessage = 128;
constexpr std::array<Bytes, 5> kQuickMessages{1 << 10, 64 << 10, 1 << 20, 16 << 20, 256 << 20};
constexpr std::array kUnevenGroups{384, 768};

constexpr int kMostCampaignRanks = 1 << 20;
/// Three rounds follow it, and NCCL's ranks meet one past a round's own.
constexpr int kLastMasterPort = 65531;
/// torchrun gives its workers 30 s to end before it kills them.
constexpr std::chrono::seconds kLongestLauncherExit{35};

std::optional<int> setting(std::optional<int> given, const char* option, const char* name, int least,
                           int most) {
  const std::string text = given ? std::to_string(*given) : launch::variable(name);
  if (text.empty()) return std::nullopt;
  const std::optional<int> value = to_number<int>(trimmed(text));
  if (value && *value >= least && *value <= most) return value;
  throw Error(R"({} is "{}"; expected a whole number from {} to {})", given ? option : name, printable(text),
              least, most);
}

/// Over several nodes: from two of the grid's outermost parts up to the world. On one: down to a pair.
std::vector<int> group_sizes(const TableWishes& tables, int nodes, int per_node) {
  const int world = nodes * per_node;
  const int smallest = nodes == 1 ? 2 : 2 * (tables.shape.empty() ? per_node : Grid(tables.shape).span(1));
  std::vector<int> sizes;
  for (int size = smallest; size <= world; size *= 2) sizes.push_back(size);
  std::ranges::copy_if(kUnevenGroups, std::back_inserter(sizes), [&](int size) {
    return size > smallest && size <= world && std::ranges::count(sizes, size) == 0;
  });
  if (sizes.empty()) {
    throw Error("the plan is empty: the world has {} ({} of {}), and the smallest group needs {}",
                counted(world, "rank"), counted(nodes, "node"), per_node, smallest);
  }
  std::ranges::sort(sizes);
  if (nodes == 1) std::ranges::reverse(sizes);
  return sizes;
}

template <class Value>
void add_list(CommandWords& words, const char* option, const std::vector<Value>& values) {
  const auto text_of = [](Value value) {
    if constexpr (std::is_enum_v<Value>) {
      return std::string(name(value));
    } else {
      return std::to_string(value);
    }
  };
  if (!values.empty()) words.insert(words.end(), {option, joined(transformed(values, text_of), ",")});
}

CommandWords bench_words(const Campaign& campaign, const std::vector<Collective>& collectives) {
  const TableWishes& tables = campaign.tables;
  CommandWords words{std::filesystem::read_symlink("/proc/self/exe"), "bench"};
  add_list(words, "--ops", collectives);
  words.insert(words.end(), {"--grid-shape", campaign.plan.grid.text()});
  add_list(words, "--num-devices", tables.devices);
  add_list(words, "--topology-tier", tables.tiers);
  add_list(words, "--dtype", tables.types);
  add_list(words, "--bytes-grid", tables.messages);
  if (tables.largest) words.insert(words.end(), {"--maxbytes", std::to_string(*tables.largest)});
  words.insert(words.end(), {"--output-dir", std::filesystem::absolute(tables.folder), "--resume"});
  if (!campaign.launcher) words.insert(words.end(), {"--ranks", std::to_string(campaign.per_node)});
  return words;
}

CommandWords torchrun_words(const Campaign& campaign, const CampaignWishes& wishes, int round) {
  std::string address =
      wishes.master_address.empty() ? launch::variable("MASTER_ADDR") : wishes.master_address;
  if (address.empty() && campaign.nodes > 1) {
    throw Error("torchrun needs the address of node 0; give --master-addr or set MASTER_ADDR");
  }
  if (address.empty()) address = "127.0.0.1";
  const int port = setting(wishes.master_port, "--master-port", "MASTER_PORT", 1, kLastMasterPort)
                       .value_or(kUsualMasterPort);
  return {"torchrun",
          fmt::format("--nnodes={}", campaign.nodes),
          fmt::format("--node_rank={}", campaign.node_rank.value_or(0)),
          "--master_addr=" + address,
          fmt::format("--master_port={}", port + round),
          fmt::format("--nproc_per_node={}", campaign.per_node),
          "--no-python"};
}

CommandWords launcher_words(const Campaign& campaign, const CampaignWishes& wishes, int round) {
  if (!campaign.launcher) return {};
  if (campaign.launcher == LauncherKind::torchrun) return torchrun_words(campaign, wishes, round);
  if (campaign.launcher == LauncherKind::srun) {
    return {"srun", fmt::format("--nodes={}", campaign.nodes),
            fmt::format("--ntasks={}", campaign.plan.world),
            fmt::format("--ntasks-per-node={}", campaign.per_node), "--distribution=block"};
  }
  CommandWords words{"mpirun",
                     "-n",
                     std::to_string(campaign.plan.world),
                     "--map-by",
                     fmt::format("ppr:{}:node", campaign.per_node),
                     "--bind-to",
                     "none"};
  // Alone among the launchers, it does not take the environment to other hosts.
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = split(*entry, '=').front();
    if (variable.starts_with("NCCL_") || variable.starts_with("COLLSIGHT_") ||
        variable == "LD_LIBRARY_PATH") {
      words.insert(words.end(), {"-x", std::string(variable)});
    }
  }
  return words;
}

std::size_t rows_of_round(TablePlan plan, const CampaignRound& round) {
  std::erase_if(plan.batches, [&](const RowBatch& batch) {
    return std::ranges::count(round.collectives, batch.collective) == 0;
  });
  return plan.rows();
}

void choose_launcher(Campaign& campaign, const CampaignWishes& wishes) {
  const std::optional<int> node_rank =
      setting(wishes.node_rank, "--node-rank", "NODE_RANK", 0, campaign.nodes - 1);
  campaign.launcher = wishes.launcher;
  if (!campaign.launcher && campaign.nodes > 1) {
    campaign.launcher =
        !node_rank && !launch::variable("SLURM_JOB_ID").empty() ? LauncherKind::srun : LauncherKind::torchrun;
  }
  if (!campaign.launcher && !wishes.launcher_arguments.empty())
    throw Error("--launcher-args needs --launcher");
  if (campaign.launcher != LauncherKind::torchrun || campaign.nodes == 1) return;
  if (!node_rank) {
    throw Error(
        "under torchrun every node runs the campaign; give each its --node-rank or NODE_RANK, or choose "
        "--launcher srun or mpirun");
  }
  campaign.node_rank = node_rank;
}

void run_round(const Campaign& campaign, CampaignRound& round) {
  const std::optional<std::filesystem::path> program = launch::find_program(round.command.front());
  if (!program)
    throw Error("{} is not on PATH; install it, or choose another --launcher", round.command.front());
  if (exists(round.log)) rename(round.log, unused_name(round.log));
  write_file(round.log, "");
  launch::Child child(
      {*program, CommandWords(round.command.begin() + 1, round.command.end()), {}, round.log});
  while (!round.exit && launch::interruption() == 0) round.exit = child.wait(std::chrono::minutes{1});
  if (!round.exit) round.exit = child.terminate(kLongestLauncherExit);
  child.stop();
  // Only node 0 is sure to see the tables.
  if (campaign.node_rank > 0) return;
  round.missing_rows = rows_of_round(without_known_rows(campaign.plan, campaign.tables), round);
}

}  // namespace

Campaign plan_campaign(const CampaignWishes& wishes, TableWishes tables, const launch::Wishes& ranks) {
  if (const auto outer = launch::outer_launcher()) {
    throw Error("a campaign calls its launcher itself; start it without {}", name(outer->kind));
  }
  std::optional<int> given_nodes = setting(wishes.nodes, "--nnodes", "NNODES", 1, kMostCampaignRanks);
  if (!given_nodes) given_nodes = setting({}, "", "SLURM_JOB_NUM_NODES", 1, kMostCampaignRanks);
  const int nodes = given_nodes.value_or(1);
  int per_node = setting(wishes.per_node, "--nproc-per-node", "NPROC", 1, kMostCampaignRanks).value_or(0);
  if (per_node == 0 && ranks.backend != launch::BackendKind::mpi)
    per_node =
        static_cast<int>(launch::survey_machine(launch::Look::for_a_run, ranks.nccl_library).gpus.size());
  if (per_node == 0) per_node = kUsualRanksPerNode;
  if (nodes > kMostCampaignRanks / per_node)
    throw Error("a campaign may have at most {} ranks", kMostCampaignRanks);

  if (tables.folder.empty()) tables.folder = "cost-tables";
  if (tables.messages.empty() && !tables.largest) tables.largest = kUsualLargestTotal;
  if (tables.devices.empty()) tables.devices = group_sizes(tables, nodes, per_node);
  if (tables.tiers.empty() && nodes > 1) tables.tiers = {0};
  if (tables.messages.empty()) {
    tables.messages = wishes.quick || launch::variable("QUICK") == "1"
                          ? std::vector(kQuickMessages.begin(), kQuickMessages.end())
                          : doubling_messages(kSmallestCampaignMessage);
  }
  Campaign campaign{.nodes = nodes,
                    .per_node = per_node,
                    .tables = tables,
                    .plan = plan_tables(tables, nodes * per_node, per_node)};
  choose_launcher(campaign, wishes);

  using enum Collective;
  const TablePlan missing = without_known_rows(campaign.plan, tables);
  int number = 0;
  for (auto collectives : {std::vector{all_reduce}, {all_gather, reduce_scatter}, {all_to_all}}) {
    ++number;
    std::erase_if(collectives, [&](Collective each) { return rows_of_round(campaign.plan, {{each}}) == 0; });
    if (collectives.empty()) continue;
    CampaignRound round{collectives, launcher_words(campaign, wishes, number)};
    for (const CommandWords& words :
         {wishes.launcher_arguments, bench_words(campaign, collectives), wishes.passed_on}) {
      round.command.insert(round.command.end(), words.begin(), words.end());
    }
    round.rows = rows_of_round(campaign.plan, round);
    round.known_rows = round.rows - rows_of_round(missing, round);
    round.log =
        tables.folder / "logs" / fmt::format("round-{}.node-{}.log", number, campaign.node_rank.value_or(0));
    campaign.rounds.push_back(round);
  }
  return campaign;
}

void run_campaign(Campaign& campaign, const std::function<void(const CampaignRound&)>& ended) {
  launch::catch_interruptions();
  for (CampaignRound& round : campaign.rounds) {
    if (launch::interruption() != 0) return;
    round.reached = true;
    // Where every node runs the campaign, one that skipped a round would leave the others waiting.
    if (round.known_rows < round.rows || campaign.node_rank) run_round(campaign, round);
    ended(round);
  }
}

}  // namespace collsight::campaign
