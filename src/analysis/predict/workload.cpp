#include "analysis/predict/workload.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/matching/matches.hpp"
#include "base/error.hpp"
#include "base/stats/summary.hpp"

namespace collsight::predict {
namespace {

using enum CostNote::Code;

/// Fewer cannot bound a median with a chance of 95%.
constexpr std::size_t kFewestTimedCalls = 6;
/// A job's collectives share the GPU with its other kernels, and a benchmark's do not.
constexpr double kLeastSlowdown = 1.1;

struct ItemTotals {
  Item item;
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
  Pricing(const Trace& trace, const PriceList& prices, const Terms& terms)
      : trace_(trace), prices_(prices), terms_(terms) {}

  void add(const Match& match) {
    const Op& op = *match.any;
    const std::optional<Bytes> size = size_of(op, *match.comm);
    if (!size) return note({op.function, size_unknown});
    const Quote& quote = quote_for(*match.comm, op, *size);
    if (!quote.prediction)
      return note({.unpriced = op.function, .code = not_in_table, .refusal = quote.refusal});
    const Estimate& estimate = quote.prediction->estimate;

    ItemTotals& tally = tallies_[{match.kind.comm, op.function, op.type, match.kind.size_class}];
    Item& item = tally.item;
    if (item.calls++ == 0) item = {match.comm->id, op.function, op.type, match.comm->size, *size, *size, 1};
    tally.comm = match.comm;
    item.smallest = std::min(item.smallest, *size);
    item.largest = std::max(item.largest, *size);
    item.table_us += estimate.time_us;
    item.low_us += estimate.low_us;
    item.high_us += estimate.high_us;
    item.extrapolated |= quote.prediction->extrapolated();
    if (!match.steady()) return;
    // Each is the collective's own time and some waiting, so the lesser has the least of that.
    const double time_us = to_us(std::max(std::min(match.own_time, match.moving_time()), Nanos{1}));
    tally.times_us.push_back(time_us);
    tally.ratios.push_back(time_us / estimate.time_us);
  }

  void note(const CostNote& note) { ++notes_[note]; }

  Bill bill() {
    Bill bill;
    for (const auto& [note, count] : notes_) {
      bill.notes.push_back(note);
      if (note.unpriced) bill.unpriced += bill.notes.back().calls = count;
    }
    std::map<int, std::vector<const Item*>> by_rank;
    for (auto& [key, tally] : tallies_) {
      judge(tally);
      bill.items.push_back(tally.item);
      bill.priced += tally.item.calls;
      bill.extrapolated |= tally.item.extrapolated;
      for (const Member& member : tally.comm->members) by_rank[member.rank].push_back(&tally.item);
    }
    for (const auto& [rank, items] : by_rank) keep_if_longest(items, bill);
    std::ranges::stable_sort(bill.items, std::greater{}, [](const Item& item) {
      return std::pair(item.slower, item.slower ? item.excess_us : item.table_us);
    });
    return bill;
  }

 private:
  struct Quote {
    std::optional<Prediction> prediction;
    std::string refusal;
  };

  const Quote& quote_for(const Communicator& comm, const Op& op, Bytes size) {
    const auto [at, is_new] = quotes_.try_emplace({&comm, op.function, op.type, size});
    if (!is_new) return at->second;
    try {
      Query query{op.function, size, comm.size, terms_.type, terms_.tier, terms_.in_place};
      if (!query.tier) query.tier = tier_for(comm, op.function);
      if (!query.type) query.type = type_for(query, op.type);
      at->second.prediction = prices_.predict(query);
    } catch (const Error& error) {
      at->second.refusal = error.what();
    }
    return at->second;
  }

  std::optional<int> tier_for(const Communicator& comm, Collective collective) {
    if (terms_.grid) {
      std::vector<int> members;
      for (const Member& member : comm.members) members.push_back(member.rank);
      return terms_.grid->tier_of(members);
    }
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

  static void judge(ItemTotals& tally) {
    Item& item = tally.item;
    item.timed = tally.ratios.size();
    if (item.timed == 0) return;
    const double ratio = median(tally.ratios);
    item.measured_us = median(tally.times_us);
    item.ratio = ratio;
    item.excess_us = std::max(ratio - 1, 0.0) * item.table_us;
    item.judged = !item.extrapolated && item.timed >= kFewestTimedCalls;
    item.slower = item.judged &&
                  median_interval(tally.ratios).low > std::max(item.high_us / item.table_us, kLeastSlowdown);
  }

  static void keep_if_longest(const std::vector<const Item*>& items, Bill& bill) {
    Item sum;
    double timed_table_us = 0;
    double measured_us = 0;
    for (const Item* item : items) {
      sum.table_us += item->table_us;
      sum.low_us += item->low_us;
      sum.high_us += item->high_us;
      timed_table_us += item->ratio ? item->table_us : 0;
      measured_us += item->table_us * item->ratio.value_or(0);
    }
    if (sum.table_us <= bill.table_us) return;
    bill.table_us = sum.table_us;
    bill.low_us = sum.low_us;
    bill.high_us = sum.high_us;
    bill.ratio = timed_table_us > 0 ? std::optional(measured_us / timed_table_us) : std::nullopt;
  }

  const Trace& trace_;
  const PriceList& prices_;
  const Terms& terms_;
  std::map<std::tuple<const Communicator*, Collective, DataType, Bytes>, Quote> quotes_;
  std::map<std::tuple<std::size_t, Collective, DataType, int>, ItemTotals> tallies_;
  std::map<CostNote, std::size_t> notes_;
};

}  // namespace

Bill price_workload(const Trace& trace, const PriceList& prices, const Terms& terms) {
  const Matches matches(trace);
  Pricing pricing(trace, prices, terms);
  for (const Match& match : matches.all()) pricing.add(match);
  for (const MessagePair& message : matches.messages()) {
    if (!message.in_all_to_all) pricing.note({Collective::send, lone_message});
  }
  Bill bill = pricing.bill();
  if (bill.priced > 0 && (!bill.ratio || !trace.missing_ranks().empty()))
    bill.notes.push_back({.code = bill.ratio ? ranks_missing : untimed});
  return bill;
}

}  // namespace collsight::predict
