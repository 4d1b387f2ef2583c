#include "workflows/check/failure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/text.hpp"
#include "launch/child.hpp"

namespace collsight::check {
namespace {

/// A live rank writes a line in each period, so it never misses two in a row unless the machine is stuck.
constexpr Nanos kSilence = scaled(kProgressPeriod, 2.5);

std::vector<int> ranks_where(const Supervision& watched, const std::function<bool(const RankStatus&)>& test) {
  std::vector<int> ranks;
  for (std::size_t rank = 0; rank < watched.ranks.size(); ++rank) {
    if (test(watched.ranks[rank])) ranks.push_back(static_cast<int>(rank));
  }
  return ranks;
}

std::vector<int> ranks_in(const Supervision& watched, RankState state) {
  return ranks_where(
      watched, [state](const RankStatus& rank) { return rank.progress && rank.progress->state == state; });
}

std::vector<int> unseen_ranks(const Supervision& watched) {
  return ranks_where(watched, [](const RankStatus& rank) { return !rank.progress; });
}

/// No call is made until all have met, so after one an unseen rank is writing to another host's disk.
bool some_are_out_of_sight(const Supervision& watched) {
  return !unseen_ranks(watched).empty() && std::ranges::any_of(watched.ranks, [](const RankStatus& rank) {
    return rank.progress && rank.progress->calls > 0;
  });
}

/// For an ending that may have begun on a rank that cannot be seen from here.
Finding blame_nobody(Cause cause, std::string summary, const Supervision& watched) {
  return {.cause = cause,
          .summary = std::move(summary),
          .evidence = {fmt::format("The cause may lie with those that write to other hosts' disks: ranks {}.",
                                   show_ranges(unseen_ranks(watched)))},
          .advice =
              "Copy the hosts' recording folders together and run collsight why, or give -o a folder that "
              "all hosts share. "};
}

bool still_active(const RankStatus& rank) {
  return rank.progress && rank.progress->state <= RankState::running;
}

const Progress& progress_of(const Supervision& watched, int rank) {
  return watched.ranks.at(static_cast<std::size_t>(rank)).progress.value();
}

/// Begins the summary with "Rank 2 (host)" or "Ranks 0-3". Only a single rank is a culprit.
Finding finding_about(Cause cause, const std::vector<int>& ranks, const Supervision& watched) {
  if (ranks.size() != 1) return {.cause = cause, .summary = "Ranks " + show_ranges(ranks)};
  const std::optional<Progress>& progress = watched.ranks.at(static_cast<std::size_t>(ranks[0])).progress;
  Finding finding{.cause = cause, .rank = ranks[0], .host = progress ? progress->host : ""};
  finding.summary = fmt::format("Rank {}{}", ranks[0], finding.host.empty() ? "" : " (" + finding.host + ")");
  return finding;
}

/// Adds what the ranks were doing, as far as any still says.
void add_activity(Finding& finding, const Supervision& watched) {
  const std::vector<int> active = ranks_where(watched, still_active);
  if (active.empty()) return;
  const Progress& progress = progress_of(watched, active.front());
  finding.evidence.push_back(progress.state == RankState::connecting
                                 ? "The ranks were still connecting."
                                 : fmt::format("The run had reached {}.", progress.text));
}

std::optional<Finding> find_dead_rank(const Supervision& watched) {
  if (const std::vector<int> died = ranks_in(watched, RankState::died); !died.empty()) {
    Finding finding = finding_about(Cause::dead_rank, died, watched);
    const std::string& how = progress_of(watched, died.front()).text;
    finding.summary += fmt::format(" died: {} process {}.", died.size() == 1 ? "its" : "their", how);
    if (how == launch::show_exit({.signal = SIGKILL})) {
      finding.advice = "If nobody killed it, look in dmesg for the kernel's out-of-memory killer. ";
    }
    return finding;
  }
  if (const std::vector<int> failed = ranks_in(watched, RankState::failed); !failed.empty()) {
    // The later ones only lost their peer.
    const int first =
        std::ranges::min(failed, {}, [&](int rank) { return progress_of(watched, rank).unix_us; });
    Finding finding = finding_about(Cause::dead_rank, {first}, watched);
    finding.summary += fmt::format(" failed: {}.", progress_of(watched, first).text);
    if (some_are_out_of_sight(watched)) return blame_nobody(Cause::dead_rank, finding.summary, watched);
    if (failed.size() > 1) {
      finding.evidence.push_back(fmt::format("It was the first of ranks {} to fail.", show_ranges(failed)));
    }
    return finding;
  }
  return std::nullopt;
}

std::vector<int> silent_ranks(const Supervision& watched, Nanos silence) {
  return ranks_where(
      watched, [silence](const RankStatus& rank) { return still_active(rank) && rank.silent > silence; });
}

/// A rank that went without a word, as when it is killed together with the collsight that started it.
std::optional<Finding> find_vanished_rank(const Supervision& watched) {
  const std::vector<int> silent = silent_ranks(watched, kSilence);
  if (silent.empty() ||
      (watched.outcome == JobEnding::interrupted && silent.size() == watched.ranks.size())) {
    return std::nullopt;
  }
  Finding finding = finding_about(Cause::dead_rank, silent, watched);
  finding.summary += " died without a word.";
  return finding;
}

/// Those that have made the fewest calls, unless all have made as many.
std::vector<int> ranks_behind(const Supervision& watched) {
  const std::vector<int> active = ranks_where(watched, still_active);
  if (active.empty()) return {};
  const auto calls = [&](int rank) { return progress_of(watched, rank).calls; };
  const std::uint64_t fewest = calls(std::ranges::min(active, {}, calls));
  std::vector<int> behind;
  std::ranges::copy_if(active, std::back_inserter(behind), [&](int rank) { return calls(rank) == fewest; });
  const bool none_ahead = behind.size() == active.size() && ranks_in(watched, RankState::finished).empty();
  return none_ahead ? std::vector<int>{} : behind;
}

Finding find_hung_rank(const Supervision& watched) {
  const std::string still = show_time(watched.still);
  const std::vector<int> unseen = unseen_ranks(watched);
  const bool connecting = ranks_in(watched, RankState::running).empty();
  Finding finding;
  if (const std::vector<int> frozen = silent_ranks(watched, watched.still / 2); !frozen.empty()) {
    finding = finding_about(Cause::hang, frozen, watched);
    finding.summary += fmt::format(" froze: no rank has moved for {}.", still);
    finding.evidence.emplace_back(
        "None of the process's threads runs: it is stopped, stuck in the kernel or gone.");
  } else if (connecting && !unseen.empty()) {
    finding = finding_about(Cause::hang, unseen, watched);
    finding.summary += fmt::format(" did not start within {}, or cannot write to this run's folder.", still);
  } else if (some_are_out_of_sight(watched)) {
    finding =
        blame_nobody(Cause::hang, fmt::format("The ranks hang: none here has moved for {}.", still), watched);
  } else if (const std::vector<int> behind = ranks_behind(watched); behind.size() == 1) {
    finding = finding_about(Cause::hang, behind, watched);
    finding.summary += fmt::format(" hangs: the others have waited {} for it.", still);
    finding.evidence.emplace_back("It is alive, and has not made a call that all the others have made.");
  } else {
    finding = {
        .cause = Cause::hang,
        .summary = fmt::format("The ranks hang: none has moved for {}, and no one rank is behind.", still),
        .advice = "Look at the network between them, with NCCL_DEBUG=INFO under NCCL. "};
  }
  finding.advice += "If the machine is only slow, raise --timeout. ";
  return finding;
}

}  // namespace

std::optional<Finding> find_failed_rank(const Supervision& watched,
                                        const std::function<std::string(int)>& log_of) {
  if (watched.outcome == JobEnding::finished) return std::nullopt;
  std::optional<Finding> finding = find_dead_rank(watched);
  if (watched.outcome == JobEnding::stalled) finding = find_hung_rank(watched);
  if (!finding) finding = find_vanished_rank(watched);
  if (!finding && watched.unattributed) {
    finding = {
        .cause = Cause::dead_rank,
        .summary = fmt::format("mpirun {} and named no rank.", launch::show_exit(*watched.unattributed))};
  }
  if (!finding) return std::nullopt;
  add_activity(*finding, watched);
  finding->advice += fmt::format("The output is in {}.", log_of(finding->rank.value_or(0)));
  return finding;
}

}  // namespace collsight::check
