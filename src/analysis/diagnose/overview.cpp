// The figures of a diagnosis that accuse nobody: budgets, and who waited for whom.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/diagnose/parts.hpp"
#include "analysis/matching/spans.hpp"
#include "base/transformed.hpp"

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

  [[nodiscard]] std::vector<Wait> waits() const {
    std::vector<Wait> all;
    for (const auto& [key, waits] : waits_) {
      const std::vector<Member>& members = key.first->members;
      for (std::size_t at = 0; at < waits.size(); ++at) {
        if (waits[at] > Nanos{}) all.push_back({members[at].rank, members[key.second].rank, waits[at]});
      }
    }
    return all;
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

void add_exposed(const JobModel& model, std::vector<RankSummary>& ranks) {
  for (std::size_t at = 0; at < ranks.size(); ++at) {
    const Spans compute = compute_spans(model.trace, model.trace.ranks[at]);
    if (compute.empty() || ranks[at].in_collectives == Nanos{}) continue;
    Spans own;
    for (const RankLaunch& launch : model.graph.launches(at)) {
      if (model.graph.meetings()[launch.meeting].earlier() > 0) own.add(launch.start, launch.end);
    }
    own.merge();
    ranks[at].exposed = own.total() - own.overlap(compute);
  }
}

CommunicatorSummary summary_of(const JobModel& model, std::size_t index) {
  const Communicator& comm = model.trace.communicators[index];
  CommunicatorSummary summary{comm.id, comm.name, comm.size, transformed(comm.members, &Member::rank),
                              model.layout.roles[index]};
  std::set<int> stages;
  for (const int rank : summary.members) stages.insert(model.layout.stage[model.trace.index_of(rank)]);
  if (model.layout.stages > 1 && stages.size() == 1) summary.stage = *stages.begin();
  return summary;
}

/// `kUnknownTime` for another tool's ops that have none.
Nanos last_call_of(std::span<const Op* const> ops) {
  Nanos last = kUnknownTime;
  for (const Op* op : ops)
    last = op != nullptr ? std::max(last, known(op->called) ? op->called : op->enqueued) : last;
  return last;
}

/// A launch of sends and receives counts as one rank's part in a collective does.
void add_messages(const JobModel& model, Nanos counted_from, Diagnosis& diagnosis) {
  const auto summary_for = [&](const Communicator* comm) -> CommunicatorSummary& {
    return diagnosis.communicators[static_cast<std::size_t>(comm - model.trace.communicators.data())];
  };
  for (const MessagePair& pair : model.matches.messages()) {
    const Nanos called = last_call_of(std::array{pair.send, pair.receive});
    if (pair.in_all_to_all || called < counted_from) continue;
    diagnosis.last_call = std::max(diagnosis.last_call, called);
    ++summary_for(pair.comm).messages;
    ++diagnosis.messages;
  }
  for (const Meeting& meeting : model.graph.meetings()) {
    if (meeting.match != nullptr || meeting.earlier() == 0) continue;
    const LaunchPlace place = model.graph.member(meeting, 0);
    const RankLaunch& launch = model.graph[place];
    if (launch.start < counted_from) continue;
    const Budget budget{launch.end - launch.start, model.graph.waited_until(launch) - launch.start};
    diagnosis.by_rank[place.rank].in_collectives += budget.total;
    diagnosis.by_rank[place.rank].waited += budget.waiting;
    add_to(summary_for(meeting.comm).budget, budget, 1 / static_cast<double>(meeting.comm->members.size()));
    if (!diagnosis.budget) diagnosis.budget.emplace();
    add_to(*diagnosis.budget, budget, 1 / static_cast<double>(model.graph.ranks()));
  }
}

}  // namespace

std::vector<Wait> longest_waits(std::vector<Wait> waits) {
  const auto pair_of = [](const Wait& wait) { return std::pair(wait.last, wait.waiter); };
  std::sort(waits.begin(), waits.end(),
            [&](const Wait& a, const Wait& b) { return pair_of(a) < pair_of(b); });
  std::vector<Wait> summed;
  for (const Wait& wait : waits) {
    if (summed.empty() || pair_of(summed.back()) != pair_of(wait)) summed.push_back({wait.waiter, wait.last});
    summed.back().time += wait.time;
  }
  const auto kept = summed.begin() + static_cast<std::ptrdiff_t>(std::min(kMostWaits, summed.size()));
  std::partial_sort(summed.begin(), kept, summed.end(),
                    [](const Wait& a, const Wait& b) { return a.time > b.time; });
  return {summed.begin(), kept};
}

void add_if_costly(const CollectiveSummary& collective, std::vector<CollectiveSummary>& costliest) {
  const auto is_costlier = [&collective](const auto& each) {
    return each.budget.total >= collective.budget.total;
  };
  costliest.insert(std::ranges::partition_point(costliest, is_costlier), collective);
  if (costliest.size() > kCostliestShown) costliest.pop_back();
}

void add_overview(const JobModel& model, Nanos counted_from, Diagnosis& diagnosis) {
  const Trace& trace = model.trace;
  const Matches& matches = model.matches;
  diagnosis.stages = model.layout.stages;
  for (std::size_t at = 0; at < trace.communicators.size(); ++at)
    diagnosis.communicators.push_back(summary_of(model, at));
  for (const Match& match : matches.all()) {
    if (!match.timed && std::ranges::count(match.ops, nullptr) > 0) continue;
    const Nanos called = last_call_of(match.ops);
    if (called < counted_from) continue;
    diagnosis.last_call = std::max(diagnosis.last_call, called);
    ++diagnosis.communicators[match.kind.comm].ops;
    ++diagnosis.ops;
  }

  RankTotals totals(trace);
  for (const Match* match : matches.steady()) {
    if (last_call_of(match->ops) < counted_from) continue;
    totals.add(*match);
    const Budget budget = budget_of(trace, *match);
    add_to(diagnosis.communicators[match->kind.comm].budget, budget);
    if (!diagnosis.budget) diagnosis.budget.emplace();
    add_to(*diagnosis.budget, budget,
           static_cast<double>(match->ops.size()) / static_cast<double>(trace.ranks.size()));

    add_if_costly(summarise(*match, budget), diagnosis.costliest);
  }
  diagnosis.waits = longest_waits(totals.waits());
  diagnosis.by_rank = totals.take_ranks();
  for (std::size_t at = 0; at < trace.ranks.size(); ++at)
    diagnosis.by_rank[at].stage = model.layout.stage[at];
  diagnosis.iterations = summarise_iterations(model);
  for (std::size_t at = 0; diagnosis.iterations && at < diagnosis.iterations->work_by_rank.size(); ++at)
    diagnosis.by_rank[at].work = diagnosis.iterations->work_by_rank[at];
  add_messages(model, counted_from, diagnosis);
  add_exposed(model, diagnosis.by_rank);
}

}  // namespace collsight
