// Makes a finding of an error or an exit: whom it accuses, and which other lines bear on it.
#include <algorithm>
#include <csignal>

#include "analysis/diagnose/log/log.hpp"
#include "base/lookup.hpp"

namespace collsight {
namespace {

constexpr std::size_t kMostContextLines = 3;

std::string_view first_words(std::string_view text) {
  return text.substr(0, text.find_first_of(":0123456789"));
}

/// A launcher looks at its processes every few seconds.
bool is_well_after(const LogEvent& one, const LogEvent& other) {
  return one.line.time && other.line.time && *one.line.time - *other.line.time > std::chrono::seconds{5};
}

bool are_alike(const FailureClue& one, const FailureClue& other) {
  if (one.precedence != other.precedence) return false;
  if (one.exit != nullptr)
    return other.exit != nullptr && one.exit->exit == other.exit->exit && !other.exit->was_stopped &&
           !is_well_after(*other.exit, *one.exit);
  if (one.error == nullptr || other.error == nullptr) return one.event == other.event;
  return one.error->known == other.error->known &&
         (one.error->known != nullptr ||
          first_words(one.error->line.text) == first_words(other.error->line.text));
}

bool is_same_process(const Speaker& one, const Speaker& other) {
  return one.rank ? one.rank == other.rank : !other.rank && one.tag == other.tag;
}

/// An error with no rank is that of the one process which exited by itself.
const LoggedExit* exit_of(const JobLog& log, const Speaker& by) {
  if (by.rank)
    return first_where(log.exits, [&by](const LoggedExit& each) { return each.by.rank == by.rank; });
  const LoggedExit* only = nullptr;
  for (const LoggedExit& exit : log.exits) {
    const bool is_elsewhere =
        !by.host.empty() && !exit.by.host.empty() && !is_same_host(by.host, exit.by.host);
    const bool is_a_victims = exit.exit.signal == SIGABRT && !log.reports.empty();
    if (exit.was_stopped || exit.exit.signal == SIGTERM || exit.exit.signal == SIGKILL || is_a_victims ||
        is_elsewhere || (exit.task && !exit.by.rank && only != nullptr))
      continue;
    if (only != nullptr) return nullptr;
    only = &exit;
  }
  return only;
}

void add_alike(const FailureClue& clue, std::span<const FailureClue> all, LoggedFailure& failure) {
  std::set<int> ranks;
  std::set<int> victims;
  failure.count = 0;
  for (const FailureClue& each : all) {
    const Speaker& by = each.event->by;
    if (by.rank && each.error != nullptr && each.error->lost_a_peer()) victims.insert(*by.rank);
    if (each.error != nullptr && failure.caller.empty() && each.precedence < Precedence::survived &&
        is_same_process(by, clue.event->by))
      failure.caller = each.error->caller;
    if (!are_alike(clue, each)) continue;
    failure.count += each.error != nullptr ? each.error->count : 1;
    if (by.rank) ranks.insert(*by.rank);
    // One writer gives a host's full name, and another its first part.
    const auto near = failure.hosts.lower_bound(std::string(short_name(by.host)));
    if (!by.host.empty() && (near == failure.hosts.end() || !is_same_host(*near, by.host)))
      failure.hosts.insert(by.host);
  }
  failure.seen_on = {ranks.begin(), ranks.end()};
  std::ranges::set_difference(victims, ranks, std::back_inserter(failure.victims));
}

/// The other end that all the lines name, unless that is a host which prints them too.
std::string common_peer(const FailureClue& clue, std::span<const FailureClue> all,
                        const LoggedFailure& failure) {
  const std::string& peer = clue.error->peer;
  const bool is_common = std::ranges::all_of(all, [&](const FailureClue& each) {
    return !are_alike(clue, each) || each.error->peer.empty() || each.error->peer == peer;
  });
  const bool prints_too =
      std::ranges::any_of(failure.hosts, [&](const std::string& host) { return is_same_host(host, peer); });
  return is_common && !prints_too && !is_loopback(peer) ? peer : "";
}

/// What most ranks do alike is the fault of none.
std::vector<int> accused_among(const JobLog& log, const LoggedFailure& failure, ErrorBlame blames) {
  const auto count = std::ssize(failure.seen_on);
  const bool are_few = count == 1 || 2 * count <= log.world;
  const bool others_went_on =
      log.world_is_known && (!failure.victims.empty() || first_timeout(log) != nullptr ||
                             std::ranges::any_of(log.exits, &LoggedExit::was_stopped));
  const bool accuses = blames == ErrorBlame::job ? count == 1 && others_went_on : blames != ErrorBlame::link;
  return accuses && are_few ? failure.seen_on : std::vector<int>{};
}

/// A line may say neither whose it is nor when, where its process's exit does.
void find_its_process(const JobLog& log, const FailureClue& clue, ErrorBlame blames, Finding& finding) {
  auto& failure = std::get<LoggedFailure>(finding.detail);
  const LoggedError& error = *clue.error;
  if (const LoggedExit* exit =
          error.is_kernels || failure.count > 1 + failure.seen_on.size() ? nullptr : exit_of(log, error.by)) {
    if (!failure.line.time) failure.line.time = exit->line.time;
    if (failure.seen_on.empty() && exit->by.rank && finding.cause != Cause::dead_rank)
      failure.seen_on = {*exit->by.rank};
    if (failure.hosts.empty() && !exit->by.host.empty() && (blames != ErrorBlame::job || exit->by.rank))
      failure.hosts = {exit->by.host};
  }
  // Several ranks of one host may have printed it, and its launcher is then the first to give up.
  constexpr std::uint64_t kMostOfOneHost = 8;
  if (blames == ErrorBlame::host && failure.hosts.empty() && failure.seen_on.empty() &&
      failure.count <= kMostOfOneHost && !error.is_kernels && clue.precedence == Precedence::own_failure &&
      !log.exits.empty() && log.exits.front().exit.status != 0 && !log.exits.front().by.host.empty())
    failure.hosts = {log.exits.front().by.host};
  if (failure.seen_on.empty() && error.watchdog_rank) failure.seen_on = {*error.watchdog_rank};
}

void accuse_for_error(const JobLog& log, const FailureClue& clue, std::span<const FailureClue> all,
                      Finding& finding) {
  auto& failure = std::get<LoggedFailure>(finding.detail);
  const LoggedError& error = *clue.error;
  const ErrorBlame blames = error.known != nullptr ? error.known->blames : ErrorBlame::rank;
  finding.gpu = error.gpu;
  failure.error = error.known;
  failure.peer = error.peer;
  if (clue.precedence == Precedence::echo) {
    failure.sign = FailureSign::victims;
    finding.host = common_peer(clue, all, failure);
    return;
  }
  if (error.known != nullptr) finding.cause = error.known->cause;
  find_its_process(log, clue, blames, finding);
  if (failure.hosts.size() == 1) finding.host = *failure.hosts.begin();
  // A rank that says it waited in vain is no culprit.
  // A watchdog also stands still behind a call that waits for others, so they must be seen to wait for it.
  const bool may_be_waiting = error.known == &known_error("watchdog_stuck") && first_timeout(log) == nullptr;
  if (finding.cause != Cause::hang ||
      (blames == ErrorBlame::rank && !may_be_waiting && 2 * std::ssize(failure.seen_on) <= log.world))
    finding.ranks = accused_among(log, failure, blames);
  if (error.named_rank) {
    finding.ranks = {*error.named_rank};
    finding.host = log.host_of(*error.named_rank);
  }
  const std::string peer = common_peer(clue, all, failure);
  if (!peer.empty() &&
      (blames == ErrorBlame::host ? failure.hosts.empty()
                                  : blames == ErrorBlame::link && failure.hosts.size() > 1)) {
    finding.host = peer;
    finding.suspect_hosts = {peer};
  } else if (std::set<std::string> hosts; blames == ErrorBlame::host) {
    for (const auto& [rank, own] : log.ranks) hosts.insert(own.host);
    hosts.erase("");
    // What several hosts all show is more likely their image's fault.
    if (failure.hosts.size() == 1 || 2 * failure.hosts.size() <= hosts.size())
      finding.suspect_hosts = {failure.hosts.begin(), failure.hosts.end()};
  }
}

void accuse_for_exit(const JobLog& log, const LoggedExit& exit, Finding& finding) {
  auto& failure = std::get<LoggedFailure>(finding.detail);
  failure.exit = exit.exit;
  failure.local_rank = exit.local_rank;
  const int signal = exit.exit.signal;
  const bool lost_peer = std::ranges::any_of(
      log.reports, [&](const WatchdogReport& each) { return each.by.rank == exit.by.rank; });
  if (exit.was_told_to_stop() || (signal == SIGABRT && lost_peer)) {
    failure.sign = FailureSign::victims;
    return;
  }
  failure.sign = FailureSign::exit;
  if (signal != 0) finding.cause = Cause::dead_rank;
  finding.ranks = accused_among(log, failure, ErrorBlame::rank);
  if (failure.hosts.size() != 1) return;
  finding.host = *failure.hosts.begin();
  if (signal != 0 && signal != SIGABRT) finding.suspect_hosts = {finding.host};
}

}  // namespace

std::vector<QuotedLine>* context_of(Finding& finding) {
  if (auto* failure = std::get_if<LoggedFailure>(&finding.detail)) return &failure->context;
  auto* hang = std::get_if<Hang>(&finding.detail);
  return hang != nullptr && hang->logged ? &hang->logged->context : nullptr;
}

void add_context(std::span<const FailureClue> clues, Finding& finding) {
  std::vector<QuotedLine>* context = context_of(finding);
  const auto* failure = std::get_if<LoggedFailure>(&finding.detail);
  if (context == nullptr) return;
  std::set<const KnownError*> kinds;
  if (failure != nullptr) kinds.insert(failure->error);
  for (const FailureClue& clue : clues) {
    if (clue.error == nullptr || context->size() == kMostContextLines) continue;
    const bool is_culprits =
        clue.event->by.rank && std::ranges::binary_search(finding.ranks, *clue.event->by.rank);
    const bool is_of_another = clue.event->by.rank && !finding.ranks.empty() && !is_culprits;
    const bool bears =
        failure != nullptr && failure->sign != FailureSign::error
            ? clue.precedence < Precedence::survived
            : clue.precedence <= (failure != nullptr && failure->error == nullptr ? Precedence::own_failure
                                                                                  : Precedence::suspected);
    // NCCL goes on warning as a process that has failed cleans up.
    const bool is_cleaning_up = failure != nullptr && failure->sign == FailureSign::error &&
                                clue.error->known == nullptr && clue.event->by.pid != 0;
    if (bears && !is_of_another && !is_cleaning_up &&
        (failure == nullptr || failure->line.place != clue.event->line.place) &&
        kinds.insert(clue.error->known).second)
      context->push_back(clue.event->line);
  }
}

Finding failure_from(const JobLog& log, const FailureClue& first, std::span<const FailureClue> all) {
  // Launchers print their summaries in any order, with the time of each exit.
  FailureClue clue = first;
  for (const FailureClue& each : all) {
    if (clue.exit != nullptr && are_alike(clue, each) && is_well_after(*clue.exit, *each.exit)) clue = each;
  }
  Finding finding{.cause = Cause::error};
  auto& failure = finding.detail.emplace<LoggedFailure>(LoggedFailure{
      .is_sure = clue.precedence <= Precedence::timeout || clue.precedence == Precedence::left_early,
      .line = clue.event->line});
  add_alike(clue, all, failure);
  if (clue.error != nullptr) {
    if (!clue.error->caller.empty()) failure.caller = clue.error->caller;
    accuse_for_error(log, clue, all, finding);
  } else if (clue.exit != nullptr) {
    accuse_for_exit(log, *clue.exit, finding);
  } else {
    failure.sign = FailureSign::left_early;
    finding.cause = Cause::dead_rank;
    finding.ranks = failure.seen_on;
    finding.host = clue.event->by.host;
  }
  return finding;
}

}  // namespace collsight
