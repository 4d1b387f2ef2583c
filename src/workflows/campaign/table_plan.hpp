// What a user can ask of a sweep into cost tables, and the groups and rows that follow from it.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "model/cost_table.hpp"
#include "model/topology.hpp"
#include "workflows/bench/note.hpp"

namespace collsight::campaign {

/// Default sizes end here in all: at 512 MiB from each of 16 GPUs.
constexpr Bytes kUsualLargestTotal = Bytes{8} << 30U;

/// An empty list stands for its default.
struct TableWishes {
  std::vector<Collective> collectives;
  std::vector<int> devices;
  std::vector<int> tiers;
  std::vector<int> shape;
  std::vector<Bytes> messages;
  std::vector<DataType> types;
  std::optional<Bytes> largest;  ///< Rows whose size in nccl-tests' terms is larger are left out.
  std::filesystem::path folder;  ///< For a table of each collective, or else
  std::filesystem::path file;    ///< the one table of the only collective.

  [[nodiscard]] bool writes() const { return !folder.empty() || !file.empty(); }
  [[nodiscard]] std::filesystem::path table_of(Collective collective) const {
    return file.empty() ? folder / cost_table_name(collective) : file;
  }
};

/// The rows of one collective and type on one group.
struct RowBatch {
  Collective collective{};
  DataType type{};
  std::vector<int> members;
  int tier = 0;
  std::vector<Bytes> messages;  ///< Rising.

  [[nodiscard]] int ranks() const { return static_cast<int>(members.size()); }
  [[nodiscard]] CostRow row(Bytes message, double time_us = 0) const {
    return {message, ranks(), type, tier, time_us};
  }
};

struct TablePlan {
  Grid grid;
  int world = 0;
  std::vector<RowBatch> groups;  ///< With only their members and tier.
  std::vector<RowBatch> batches;
  std::vector<measure::BenchNote> notes;

  [[nodiscard]] std::size_t rows() const;
};

/// Powers of two from `smallest` to 512 MiB.
std::vector<Bytes> doubling_messages(Bytes smallest);

/// Without a shape, the grid is the hosts and the `per_host` ranks of each. Refuses a group that the grid or
/// the world cannot hold, and a plan with no row.
TablePlan plan_tables(const TableWishes& wishes, int world, int per_host);

/// The plan without the rows that the tables have already. It is an error if a table cannot be added to.
TablePlan without_known_rows(TablePlan plan, const TableWishes& wishes);

}  // namespace collsight::campaign
