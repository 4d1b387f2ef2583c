#include "analysis/predict/workload.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/matching/matches.hpp"
#include "base/error.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight::predict {
namespace {

using enum CostNote::Code;

/// Fewer cannot bound a median with a chance of 95%.
constexpr std::size_t kFewestTimedCalls = 6;
/// A job's collectives share the GPU with its other kernels, and a benchmark's do not.
constexpr double kLeastSlowdown = 1.1;

struct ItemTotals {
  CostItem item;
  const Communicator* comm = nullptr;
  std::vector<double> times_us;
  std::vector<double> ratios;
};

bool spans_hosts(const Trace& trace, const Communicator& comm) {
  return comm.nodes > 1 || std::ranges::any_of(comm.members, [&](const Member& member) {
           return trace.rank(member.rank)->host != trace.rank(comm.members.front().rank)->host;
         });
}

class Pricing {
 public:
  Pricing(const Trace& trace, const PriceList& prices, const CurveChoice& choice)
      : trace_(trace), prices_(prices), choice_(choice) {}

  void add(const Match& match) {
    const Op& op = *match.any;
    const std::optional<Bytes> size = size_of(op, *match.comm);
    if (!size) return note({op.function, size_unknown});
    const Lookup& lookup = lookup_for(*match.comm, op, *size);
    if (!lookup.prediction)
      return note({.unpriced = op.function, .code = not_in_table, .refusal = lookup.refusal});
    const Estimate& estimate = lookup.prediction->estimate;

    ItemTotals& totals = totals_[{match.kind.comm, op.function, op.type, match.kind.size_class}];
    CostItem& item = totals.item;
    if (item.calls++ == 0) item = {match.comm->id, op.function, op.type, match.comm->size, *size, *size, 1};
    totals.comm = match.comm;
    item.smallest = std::min(item.smallest, *size);
    item.largest = std::max(item.largest, *size);
    item.table_us += estimate.time_us;
    item.low_us += estimate.low_us;
    item.high_us += estimate.high_us;
    item.extrapolated |= lookup.prediction->extrapolated();
    if (!match.steady()) return;
    // Each is the collective's own time and some waiting, so the lesser has the least of that.
    const double time_us = to_us(std::max(std::min(match.own_time, match.moving_time()), Nanos{1}));
    totals.times_us.push_back(time_us);
    totals.ratios.push_back(time_us / estimate.time_us);
  }

  void note(const CostNote& note) { ++notes_[note]; }

  WorkloadCost total() {
    WorkloadCost cost;
    for (const auto& [note, count] : notes_) {
      cost.notes.push_back(note);
      if (note.unpriced) cost.unpriced += cost.notes.back().calls = count;
    }
    std::map<int, std::vector<const CostItem*>> by_rank;
    for (auto& [key, totals] : totals_) {
      judge(totals);
      cost.items.push_back(totals.item);
      cost.priced += totals.item.calls;
      cost.extrapolated |= totals.item.extrapolated;
      for (const Member& member : totals.comm->members) by_rank[member.rank].push_back(&totals.item);
    }
    for (const auto& [rank, items] : by_rank) keep_if_longest(items, cost);
    std::ranges::stable_sort(cost.items, std::greater{}, [](const CostItem& item) {
      return std::pair(item.slower, item.slower ? item.excess_us : item.table_us);
    });
    return cost;
  }

 private:
  struct Lookup {
    std::optional<Prediction> prediction;
    std::string refusal;
  };

  const Lookup& lookup_for(const Communicator& comm, const Op& op, Bytes size) {
    const auto [at, is_new] = lookups_.try_emplace({&comm, op.function, op.type, size});
    if (!is_new) return at->second;
    try {
      Query query{op.function, size, comm.size, choice_.type, choice_.tier, choice_.in_place};
      if (!query.tier) query.tier = tier_for(comm, op.function);
      if (!query.type) query.type = type_for(query, op.type);
      at->second.prediction = prices_.predict(query);
    } catch (const Error& error) {
      at->second.refusal = error.what();
    }
    return at->second;
  }

  std::optional<int> tier_for(const Communicator& comm, Collective collective) {
    if (choice_.grid) return choice_.grid->tier_of(transformed(comm.members, &Member::rank));
    std::set<int> tiers;
    for (const auto& [each, curve] : prices_.curves()) {
      if (each.collective == collective && each.ranks == comm.size && each.tier) tiers.insert(*each.tier);
    }
    if (tiers.size() < 2) return std::nullopt;
    note({.code = tier_guessed});
    return spans_hosts(trace_, comm) ? *tiers.begin() : *tiers.rbegin();
  }

  std::optional<DataType> type_for(const Query& query, DataType own) {
    const auto distance = [&](const PriceKey& each) {
      const auto width = [](DataType type) { return static_cast<int>(element_size(type).value_or(0)); };
      return std::tuple(each.ranks != query.ranks, each.type != own, std::abs(width(each.type) - width(own)));
    };
    const PriceKey* best = nullptr;
    for (const auto& [each, curve] : prices_.curves()) {
      if (each.collective != query.collective || (query.tier && each.tier && each.tier != query.tier))
        continue;
      if (best == nullptr || distance(each) < distance(*best)) best = &each;
    }
    if (best == nullptr) return std::nullopt;
    if (best->type != own && best->type != DataType::unknown)
      note({{}, other_type, name(own), name(best->type)});
    return best->type;
  }

  static void judge(ItemTotals& totals) {
    CostItem& item = totals.item;
    item.timed = totals.ratios.size();
    if (item.timed == 0) return;
    const double ratio = median(totals.ratios);
    item.measured_us = median(totals.times_us);
    item.ratio = ratio;
    item.excess_us = std::max(ratio - 1, 0.0) * item.table_us;
    item.judged = !item.extrapolated && item.timed >= kFewestTimedCalls;
    item.slower = item.judged &&
                  median_interval(totals.ratios).low > std::max(item.high_us / item.table_us, kLeastSlowdown);
  }

  static void keep_if_longest(const std::vector<const CostItem*>& items, WorkloadCost& cost) {
    CostItem sum;
    double timed_table_us = 0;
    double measured_us = 0;
    for (const CostItem* item : items) {
      sum.table_us += item->table_us;
      sum.low_us += item->low_us;
      sum.high_us += item->high_us;
      timed_table_us += item->ratio ? item->table_us : 0;
      measured_us += item->table_us * item->ratio.value_or(0);
    }
    if (sum.table_us <= cost.table_us) return;
    cost.table_us = sum.table_us;
    cost.low_us = sum.low_us;
    cost.high_us = sum.high_us;
    cost.ratio = timed_table_us > 0 ? std::optional(measured_us / timed_table_us) : std::nullopt;
  }

  const Trace& trace_;
  const PriceList& prices_;
  const CurveChoice& choice_;
  std::map<std::tuple<const Communicator*, Collective, DataType, Bytes>, Lookup> lookups_;
  std::map<std::tuple<std::size_t, Collective, DataType, int>, ItemTotals> totals_;
  std::map<CostNote, std::size_t> notes_;
};

}  // namespace

WorkloadCost price_workload(const Trace& trace, const PriceList& prices, const CurveChoice& choice) {
  const Matches matches(trace);
  Pricing pricing(trace, prices, choice);
  for (const Match& match : matches.all()) pricing.add(match);
  for (const MessagePair& message : matches.messages()) {
    if (!message.in_all_to_all) pricing.note({Collective::send, lone_message});
  }
  WorkloadCost cost = pricing.total();
  if (cost.priced > 0 && (!cost.ratio || !trace.missing_ranks().empty()))
    cost.notes.push_back({.code = cost.ratio ? ranks_missing : untimed});
  return cost;
}

}  // namespace collsight::predict
