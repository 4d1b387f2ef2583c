// The figures of a diagnosis that accuse nobody: budgets, and who waited for whom.
#include <algorithm>
#include <map>

#include "analysis/diagnose/parts.hpp"
#include "analysis/matching/spans.hpp"

namespace collsight {
namespace {

constexpr std::size_t kSlices = 100;
constexpr std::size_t kMostWaits = 4096;
constexpr std::size_t kCostliestShown = 10;

class RankTotals {
 public:
  explicit RankTotals(const Trace& trace) : trace_(trace), duration_(trace.end()) {
    for (const Rank& rank : trace.ranks) {
      ranks_.push_back({.rank = rank.rank,
                        .host = rank.host,
                        .gpu = rank.gpu,
                        .lag_by_slice = std::vector<Nanos>(kSlices)});
    }
  }

  void add(const Match& match) {
    const std::vector<Member>& members = match.comm->members;
    starts_.clear();
    for (const Op* op : match.ops) starts_.push_back(op->start);
    const auto middle = starts_.begin() + (std::ssize(starts_) - 1) / 2;
    std::nth_element(starts_.begin(), middle, starts_.end());
    const auto slice =
        static_cast<std::size_t>(std::clamp(kSlices * share(*middle, duration_), 0.0, kSlices - 1.0));
    std::vector<Nanos>& waits = waits_[{match.comm, match.last}];
    waits.resize(members.size());

    Nanos all_waits{};
    for (std::size_t at = 0; at < members.size(); ++at) {
      const Op& op = *match.ops[at];
      RankSummary& rank = of(members[at]);
      const Nanos wait = std::min(match.last_arrival, op.end) - op.start;
      rank.in_collectives += op.end - op.start;
      rank.waited += wait;
      rank.lag_by_slice[slice] += std::max(Nanos{}, op.start - *middle);
      waits[at] += wait;
      all_waits += wait;
    }
    if (members.size() < 2) return;
    of(members[match.last]).kept_waiting += all_waits / (std::ssize(members) - 1);
    ++of(members[match.last]).last_arrivals;
  }

  std::vector<RankSummary> take_ranks() { return std::move(ranks_); }

  [[nodiscard]] std::vector<Wait> longest_waits() const {
    std::vector<Wait> all;
    for (const auto& [key, waits] : waits_) {
      const std::vector<Member>& members = key.first->members;
      for (std::size_t at = 0; at < waits.size(); ++at) {
        if (waits[at] > Nanos{}) all.push_back({members[at].rank, members[key.second].rank, waits[at]});
      }
    }
    const auto pair_of = [](const Wait& wait) { return std::pair(wait.last, wait.waiter); };
    std::sort(all.begin(), all.end(), [&](const Wait& a, const Wait& b) { return pair_of(a) < pair_of(b); });
    std::vector<Wait> summed;
    for (const Wait& wait : all) {
      if (summed.empty() || pair_of(summed.back()) != pair_of(wait))
        summed.push_back({wait.waiter, wait.last});
      summed.back().time += wait.time;
    }
    const auto kept = summed.begin() + static_cast<std::ptrdiff_t>(std::min(kMostWaits, summed.size()));
    std::partial_sort(summed.begin(), kept, summed.end(),
                      [](const Wait& a, const Wait& b) { return a.time > b.time; });
    return {summed.begin(), kept};
  }

 private:
  RankSummary& of(const Member& member) { return ranks_[trace_.index_of(member.rank)]; }

  const Trace& trace_;
  Nanos duration_;
  std::vector<RankSummary> ranks_;
  /// By communicator and last member, for each member.
  std::map<std::pair<const Communicator*, std::size_t>, std::vector<Nanos>> waits_;
  std::vector<Nanos> starts_;
};

void add_exposed(const Trace& trace, const Matches& matches, std::vector<RankSummary>& ranks) {
  if (std::ranges::all_of(trace.ranks, [](const Rank& rank) { return rank.activities.empty(); })) return;
  std::map<int, Spans> communicating;
  for (const Match* match : matches.steady()) {
    for (std::size_t at = 0; at < match->ops.size(); ++at) {
      communicating[match->comm->members[at].rank].add(match->ops[at]->start, match->ops[at]->end);
    }
  }
  for (RankSummary& summary : ranks) {
    const Rank& rank = *trace.rank(summary.rank);
    const Spans& own = communicating[summary.rank].merge();
    if (!rank.activities.empty()) summary.exposed = own.total() - own.overlap(compute_spans(trace, rank));
  }
}

}  // namespace

void add_overview(const Trace& trace, const Matches& matches, Diagnosis& diagnosis) {
  for (const Communicator& comm : trace.communicators)
    diagnosis.communicators.push_back({comm.id, comm.name, comm.size});
  for (const Match& match : matches.all()) {
    if (!match.timed && std::ranges::count(match.ops, nullptr) > 0) continue;
    ++diagnosis.communicators[match.kind.comm].ops;
    ++diagnosis.ops;
  }

  RankTotals totals(trace);
  std::vector<CollectiveSummary>& costliest = diagnosis.costliest;
  for (const Match* match : matches.steady()) {
    totals.add(*match);
    const Budget budget = budget_of(trace, *match);
    add_to(diagnosis.communicators[match->kind.comm].budget, budget);
    if (!diagnosis.budget) diagnosis.budget.emplace();
    add_to(*diagnosis.budget, budget,
           static_cast<double>(match->ops.size()) / static_cast<double>(trace.ranks.size()));

    const auto place = std::partition_point(costliest.begin(), costliest.end(), [&budget](const auto& each) {
      return each.budget.total >= budget.total;
    });
    costliest.insert(place, summarise(*match, budget));
    if (costliest.size() > kCostliestShown) costliest.pop_back();
  }
  diagnosis.waits = totals.longest_waits();
  diagnosis.by_rank = totals.take_ranks();
  add_exposed(trace, matches, diagnosis.by_rank);
}

}  // namespace collsight
