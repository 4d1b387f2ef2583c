#include "workflows/campaign/table_plan.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/error.hpp"
#include "base/output_file.hpp"

namespace collsight::campaign {
namespace {

constexpr Bytes kUsualSmallestMessage = 1024;
constexpr Bytes kUsualLargestMessage = Bytes{512} << 20U;
/// Far past any memory, and a group's total still fits in 64 bits.
constexpr Bytes kLargestPlannedMessage = Bytes{1} << 40U;

/// In the order given, without repeats.
template <class Value>
std::vector<Value> chosen(const std::vector<Value>& given, std::vector<Value> usual) {
  if (given.empty()) return usual;
  std::vector<Value> values;
  for (const Value& value : given) {
    if (std::ranges::find(values, value) == values.end()) values.push_back(value);
  }
  return values;
}

/// Batches with only their members and tier.
std::vector<RowBatch> plan_groups(const TableWishes& wishes, const Grid& grid, int world) {
  std::vector<RowBatch> groups;
  for (const int count : chosen(wishes.devices, {world})) {
    if (count < 2)
      throw Error("a group needs at least 2 ranks, not {}; see --num-devices and --ranks", count);
    if (wishes.tiers.empty() && !wishes.shape.empty() && count > grid.ranks()) {
      throw Error("a group of {} exceeds span size {} of the whole grid {}", count, grid.ranks(),
                  grid.text());
    }
    const std::array ends{0, std::min(count, grid.ranks()) - 1};
    for (const int tier : chosen(wishes.tiers, {grid.tier_of(ends)})) {
      const bool too_many = count > world && wishes.shape.empty();
      const std::vector<int> members = too_many ? std::vector<int>{} : grid.group(count, tier);
      if (too_many || members.back() >= world) {
        throw Error(
            "a group of {} at tier {} needs {} ranks, and the world has {}; start more ranks, or lower "
            "--num-devices",
            count, tier, too_many ? count : members.back() + 1, world);
      }
      groups.push_back({.members = members, .tier = tier});
    }
  }
  return groups;
}

}  // namespace

std::size_t TablePlan::rows() const {
  return std::accumulate(batches.begin(), batches.end(), std::size_t{0},
                         [](std::size_t sum, const RowBatch& batch) { return sum + batch.messages.size(); });
}

std::vector<Bytes> doubling_messages(Bytes smallest) {
  std::vector<Bytes> messages;
  for (Bytes message = smallest; message <= kUsualLargestMessage; message *= 2) messages.push_back(message);
  return messages;
}

TablePlan plan_tables(const TableWishes& wishes, int world, int per_host) {
  const auto collectives = chosen(wishes.collectives, {kTabledCollectives.begin(), kTabledCollectives.end()});
  if (!wishes.file.empty() && collectives.size() > 1) {
    throw Error("--output-csv holds a single collective; name one with --ops, or use --output-dir");
  }
  require_ending(wishes.file, ".csv");
  std::vector<Bytes> messages = chosen(wishes.messages, doubling_messages(kUsualSmallestMessage));
  std::ranges::sort(messages);
  if (messages.front() == 0 || messages.back() > kLargestPlannedMessage) {
    throw Error("--bytes-grid: sizes must be from 1 B to {}", show_bytes(kLargestPlannedMessage));
  }
  const std::vector found{(world + per_host - 1) / per_host, per_host};
  TablePlan plan{Grid(wishes.shape.empty() ? found : wishes.shape), world};
  plan.groups = plan_groups(wishes, plan.grid, world);

  std::size_t too_small = 0;
  std::size_t too_large = 0;
  for (const Collective collective : collectives) {
    for (RowBatch batch : plan.groups) {
      batch.collective = collective;
      for (const DataType type : chosen(wishes.types, {DataType::bfloat16})) {
        batch.type = type;
        batch.messages = messages;
        too_small += std::erase_if(batch.messages, [&](Bytes message) {
          return size_of_message(collective, message, batch.ranks()) <
                 total_size(collective, 1, type, batch.ranks());
        });
        too_large += std::erase_if(batch.messages, [&](Bytes message) {
          return wishes.largest && size_of_message(collective, message, batch.ranks()) > wishes.largest;
        });
        if (!batch.messages.empty()) plan.batches.push_back(batch);
      }
    }
  }
  if (plan.batches.empty()) {
    throw Error("the plan is empty: {}",
                too_large > 0 ? "raise --maxbytes" : "no size of --bytes-grid gives each rank an element");
  }
  std::erase_if(plan.groups, [&plan](const RowBatch& group) {
    return std::ranges::count(plan.batches, group.ranks(), &RowBatch::ranks) == 0;
  });
  using enum measure::BenchNote::Code;
  if (too_large > 0) plan.notes.push_back({rows_too_large, too_large, wishes.largest.value_or(0)});
  if (too_small > 0) plan.notes.push_back({rows_too_small, too_small});
  return plan;
}

TablePlan without_known_rows(TablePlan plan, const TableWishes& wishes) {
  std::map<Collective, std::vector<CostRow>> tables;
  for (RowBatch& batch : plan.batches) {
    const auto [table, is_new] = tables.try_emplace(batch.collective);
    if (is_new) table->second = rows_so_far(wishes.table_of(batch.collective));
    for (const CostRow& row : table->second) {
      if (row.same_case(batch.row(row.message))) std::erase(batch.messages, row.message);
    }
  }
  std::erase_if(plan.batches, [](const RowBatch& batch) { return batch.messages.empty(); });
  return plan;
}

}  // namespace collsight::campaign
