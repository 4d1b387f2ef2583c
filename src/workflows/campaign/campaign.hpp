// A whole cluster's cost tables, in rounds that each run under a launcher.
#pragma once

#include <functional>
#include <optional>

#include "launch/placement.hpp"
#include "workflows/campaign/table_plan.hpp"

namespace collsight::campaign {

/// What is left out comes from NNODES, NPROC, NODE_RANK, MASTER_ADDR, MASTER_PORT and QUICK.
struct CampaignWishes {
  std::optional<launch::LauncherKind> launcher;
  std::vector<std::string> launcher_arguments;
  std::optional<int> nodes;
  std::optional<int> per_node;
  std::optional<int> node_rank;
  std::string master_address;
  std::optional<int> master_port;
  bool quick = false;
  std::vector<std::string> passed_on;  ///< Options for each round's `collsight bench`.
};

struct CampaignRound {
  std::vector<Collective> collectives;
  std::vector<std::string> command;
  std::size_t rows = 0;
  std::size_t known_rows = 0;  ///< That the tables have already.
  std::filesystem::path log;

  bool reached = false;
  std::optional<Exit> exit;  ///< None if the tables had all its rows.
  std::size_t missing_rows = 0;

  [[nodiscard]] bool failed() const { return exit && !exit->clean(); }
};

struct Campaign {
  std::optional<launch::LauncherKind> launcher;  ///< None on one node, where collsight starts the ranks.
  int nodes = 0;
  int per_node = 0;
  std::optional<int> node_rank;  ///< Under torchrun, where every node runs the campaign.
  TableWishes tables;            ///< With the campaign's defaults.
  TablePlan plan;
  std::vector<CampaignRound> rounds;
};

/// Refuses a plan that is empty or cannot run. `ranks` tells how to count a node's GPUs, if nothing else
/// says.
Campaign plan_campaign(const CampaignWishes& wishes, TableWishes tables, const launch::Wishes& ranks);

/// Calls `ended` after each round. On an interruption it asks the launcher to end its ranks, and returns.
void run_campaign(Campaign& campaign, const std::function<void(const CampaignRound&)>& ended);

}  // namespace collsight::campaign
