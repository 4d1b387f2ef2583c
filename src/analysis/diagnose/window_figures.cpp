#include "analysis/diagnose/window_figures.hpp"

#include "analysis/diagnose/parts.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

/// Beyond this many, the older half is only counted.
constexpr std::size_t kMostIterations = 1U << 18U;

}  // namespace

void WindowFigures::add_ranks(const Diagnosis& window) {
  for (const RankSummary& rank : window.by_rank) {
    RankSummary sum = rank;
    if (const auto earlier = ranks_.find(rank.rank); earlier != ranks_.end()) {
      const RankSummary& before = earlier->second;
      sum.in_collectives += before.in_collectives;
      sum.waited += before.waited;
      sum.kept_waiting += before.kept_waiting;
      sum.last_arrivals += before.last_arrivals;
      if (before.exposed) sum.exposed = sum.exposed.value_or(Nanos{}) + *before.exposed;
      if (!sum.work) sum.work = before.work;
      if (window.stages < sum_.stages) sum.stage = before.stage;
      for (std::size_t at = 0; at < sum.lag_by_slice.size(); ++at)
        sum.lag_by_slice[at] += before.lag_by_slice[at];
    }
    ranks_[rank.rank] = std::move(sum);
  }
  sum_.stages = std::max(sum_.stages, window.stages);
}

void WindowFigures::forget_iterations(std::size_t count) {
  if (loop_.count() > loop_.first_steady + 1) {
    std::ranges::copy_if(changes_of(loop_, find_paces(loop_), earlier_), std::back_inserter(earlier_changes_),
                         [&](const PaceChange& change) { return change.at <= earlier_ + count; });
  }
  for (std::vector<Nanos>* each : {&loop_.times, &loop_.bounds})
    each->erase(each->begin(), each->begin() + static_cast<std::ptrdiff_t>(count));
  earlier_ += count;
  loop_.first_steady = 0;
}

std::size_t WindowFigures::add_iterations(const Iterations& window, bool cut_off) {
  const Loop& own = window.loop;
  const NewIterations fresh = joiner_.add(own, cut_off);
  if (fresh.number > earlier_ + loop_.count()) forget_iterations(loop_.count());
  if (loop_.times.empty()) {
    loop_ = {.source = own.source,
             .rank = own.rank,
             .may_be_parts = own.may_be_parts,
             .first_steady = own.first_steady - std::min(own.first_steady, fresh.first)};
    earlier_ = fresh.number;
  }
  if (fresh.first < fresh.end) {
    loop_.bounds.resize(loop_.times.size());
    for (std::size_t at = fresh.first; at < fresh.end; ++at) loop_.times.push_back(own.times[at]);
    for (std::size_t at = fresh.first; at <= fresh.end; ++at) loop_.bounds.push_back(own.bounds[at]);
  }
  if (loop_.count() > kMostIterations) forget_iterations(loop_.count() - kMostIterations / 2);
  const std::size_t before = fresh.number - std::min(fresh.number, fresh.first);
  latest_ = window;
  latest_->typical += before;
  return before;
}

std::size_t WindowFigures::add(const Diagnosis& window, double own_share, bool cut_off) {
  sum_.ops += window.ops;
  sum_.messages += window.messages;
  if (window.budget) add_to(sum_.budget ? *sum_.budget : sum_.budget.emplace(), *window.budget);
  if (sum_.clocks.size() < window.clocks.size()) sum_.clocks = window.clocks;
  std::map<std::uint64_t, int> uses;
  for (const CommunicatorSummary& comm : window.communicators) {
    const auto [place, is_new] = communicators_.try_emplace({comm.id, uses[comm.id]++}, comm);
    if (is_new) continue;
    CommunicatorSummary& sum = place->second;
    sum.ops += comm.ops;
    sum.messages += comm.messages;
    add_to(sum.budget, comm.budget);
    if (sum.role == Role::unknown) sum.role = comm.role;
    if (!sum.stage) sum.stage = comm.stage;
  }
  for (const CollectiveSummary& collective : window.costliest) add_if_costly(collective, sum_.costliest);
  std::ranges::copy(window.waits, std::back_inserter(sum_.waits));
  sum_.waits = longest_waits(std::move(sum_.waits));
  for (const LinkSummary& link : window.links) {
    LinkSummary& sum =
        links_.try_emplace({link.sender, link.receiver}, LinkSummary{link.sender, link.receiver})
            .first->second;
    sum.bytes += static_cast<Bytes>(own_share * static_cast<double>(link.bytes));
    sum.steps += static_cast<std::size_t>(own_share * static_cast<double>(link.steps));
    sum.busy += scaled(link.busy, own_share);
    sum.median_step = link.median_step;
  }
  for (const Saving& saving : window.savings) {
    auto sum = std::ranges::find(sum_.savings, saving.change, &Saving::change);
    if (sum == sum_.savings.end()) sum = sum_.savings.insert(sum, {saving.change});
    sum->time += scaled(saving.time, own_share);
  }
  add_ranks(window);
  return window.iterations ? add_iterations(*window.iterations, cut_off) : earlier_ + loop_.count();
}

std::optional<Iterations> WindowFigures::all_iterations() {
  if (!latest_ || loop_.count() <= loop_.first_steady + 1) return latest_;
  Iterations all = std::move(*latest_);
  const Paces paces = find_paces(loop_);
  const Nanos median = lower_median(loop_.times);
  if (all.balanced) all.balanced = std::min(*all.balanced, median);
  all.median = median;
  all.changes = std::move(earlier_changes_);
  std::ranges::copy(changes_of(loop_, paces, earlier_), std::back_inserter(all.changes));
  all.pauses = paces.pauses;
  all.loop = std::move(loop_);
  all.earlier = earlier_;
  return all;
}

void WindowFigures::move_into(Diagnosis& diagnosis, double saved_times) {
  diagnosis.ops = sum_.ops;
  diagnosis.messages = sum_.messages;
  diagnosis.budget = sum_.budget;
  diagnosis.stages = sum_.stages;
  diagnosis.clocks = std::move(sum_.clocks);
  diagnosis.costliest = std::move(sum_.costliest);
  diagnosis.waits = std::move(sum_.waits);
  for (const Saving& saving : sum_.savings)
    diagnosis.savings.push_back({saving.change, scaled(saving.time, saved_times)});
  for (auto& [key, comm] : communicators_) diagnosis.communicators.push_back(std::move(comm));
  std::ranges::stable_sort(diagnosis.communicators, std::greater<>(), &CommunicatorSummary::size);
  for (auto& [number, rank] : ranks_) diagnosis.by_rank.push_back(std::move(rank));
  for (const auto& [ends, link] : links_) diagnosis.links.push_back(link);
  diagnosis.iterations = all_iterations();
}

}  // namespace collsight
