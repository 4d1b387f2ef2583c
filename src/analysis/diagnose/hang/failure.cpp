// Names the rank that ended a supervised job, from what the supervisor saw.
#include <algorithm>
#include <functional>

#include "analysis/diagnose/hang/hang.hpp"

namespace collsight {
namespace {

/// A live rank reports in each period, so it never misses two in a row unless the machine is stuck.
constexpr Nanos kSilence = scaled(kProgressPeriod, 2.5);

std::vector<int> ranks_where(const Supervision& seen, const std::function<bool(const RankStatus&)>& test) {
  std::vector<int> ranks;
  for (std::size_t rank = 0; rank < seen.ranks.size(); ++rank) {
    if (test(seen.ranks[rank])) ranks.push_back(static_cast<int>(rank));
  }
  return ranks;
}

std::vector<int> ranks_in(const Supervision& seen, RankState state) {
  return ranks_where(
      seen, [state](const RankStatus& rank) { return rank.progress && rank.progress->state == state; });
}

std::vector<int> unseen_ranks(const Supervision& seen) {
  return ranks_where(seen, [](const RankStatus& rank) { return !rank.progress; });
}

/// No call is made until all have met, so after one an unseen rank is writing to another host's disk.
std::vector<int> out_of_sight(const Supervision& seen) {
  const bool met = std::ranges::any_of(
      seen.ranks, [](const RankStatus& rank) { return rank.progress && rank.progress->calls > 0; });
  return met ? unseen_ranks(seen) : std::vector<int>{};
}

bool still_active(const RankStatus& rank) {
  return rank.progress && rank.progress->state <= RankState::running;
}

const RankStatus& status_of(const Supervision& seen, int rank) {
  return seen.ranks.at(static_cast<std::size_t>(rank));
}

/// An empty one for a rank that never reported.
Progress progress_of(const Supervision& seen, int rank) {
  return status_of(seen, rank).progress.value_or(Progress{});
}

std::vector<int> silent_ranks(const Supervision& seen, Nanos silence) {
  return ranks_where(
      seen, [silence](const RankStatus& rank) { return still_active(rank) && rank.silent > silence; });
}

std::optional<RankFailure> find_ended_ranks(const Supervision& seen) {
  if (const std::vector<int> died = ranks_in(seen, RankState::died); !died.empty()) {
    return RankFailure{.kind = FailureKind::died,
                       .ranks = died,
                       .exit = status_of(seen, died.front()).exit,
                       .error = progress_of(seen, died.front()).text};
  }
  if (std::vector<int> failed = ranks_in(seen, RankState::failed); !failed.empty()) {
    std::ranges::stable_sort(failed, {}, [&seen](int rank) { return progress_of(seen, rank).unix_us; });
    return RankFailure{.kind = FailureKind::failed,
                       .ranks = failed,
                       .out_of_sight = out_of_sight(seen),
                       .error = progress_of(seen, failed.front()).text};
  }
  // As when a rank is killed together with the collsight that started it.
  const std::vector<int> silent = silent_ranks(seen, kSilence);
  if (!silent.empty() && (seen.outcome != JobEnding::interrupted || silent.size() < seen.ranks.size()))
    return RankFailure{FailureKind::vanished, silent};
  if (seen.unattributed) return RankFailure{.kind = FailureKind::launcher_ended, .exit = seen.unattributed};
  return std::nullopt;
}

/// Those that have made the fewest calls, unless all have made as many.
std::vector<int> ranks_behind(const Supervision& seen) {
  const std::vector<int> active = ranks_where(seen, still_active);
  if (active.empty()) return {};
  const auto calls = [&](int rank) { return progress_of(seen, rank).calls; };
  const std::uint64_t fewest = calls(std::ranges::min(active, {}, calls));
  std::vector<int> behind;
  std::ranges::copy_if(active, std::back_inserter(behind), [&](int rank) { return calls(rank) == fewest; });
  const bool none_ahead = behind.size() == active.size() && ranks_in(seen, RankState::finished).empty();
  return none_ahead ? std::vector<int>{} : behind;
}

RankFailure find_hung_ranks(const Supervision& seen) {
  if (const std::vector<int> frozen = silent_ranks(seen, seen.still / 2); !frozen.empty())
    return {FailureKind::frozen, frozen};
  if (const std::vector<int> unseen = unseen_ranks(seen);
      ranks_in(seen, RankState::running).empty() && !unseen.empty())
    return {FailureKind::never_started, unseen};
  const std::vector<int> hidden = out_of_sight(seen);
  if (const std::vector<int> behind = ranks_behind(seen); behind.size() == 1 && hidden.empty())
    return {FailureKind::behind, behind};
  return {.kind = FailureKind::none_behind, .out_of_sight = hidden};
}

}  // namespace

std::optional<Finding> find_failed_rank(const Supervision& seen) {
  if (seen.outcome == JobEnding::finished || seen.ranks.empty()) return std::nullopt;
  const bool hung = seen.outcome == JobEnding::stalled;
  std::optional<RankFailure> failure = hung ? find_hung_ranks(seen) : find_ended_ranks(seen);
  if (!failure) return std::nullopt;

  Finding finding{.cause = hung ? Cause::hang : Cause::dead_rank};
  if (failure->out_of_sight.empty()) finding.ranks = failure->ranks;
  // Those that failed later only lost their peer.
  if (failure->kind == FailureKind::failed && !finding.ranks.empty()) finding.ranks.resize(1);
  for (const int rank : finding.ranks) finding.suspect_hosts.push_back(progress_of(seen, rank).host);
  if (finding.rank()) finding.host = finding.suspect_hosts.front();

  if (!failure->ranks.empty()) failure->first_host = progress_of(seen, failure->ranks.front()).host;
  if (const auto live = std::ranges::find_if(seen.ranks, still_active); live != seen.ranks.end()) {
    const Progress progress = live->progress.value_or(Progress{});
    failure->reached = progress.state == RankState::connecting ? "" : progress.text;
  }
  failure->still = seen.still;
  failure->log = status_of(seen, finding.ranks.empty() ? 0 : finding.ranks.front()).log;
  finding.detail = *std::move(failure);
  return finding;
}

}  // namespace collsight
