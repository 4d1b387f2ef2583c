// What a job's log says of how it ended: errors, time-outs, exits and RAS reports.
#pragma once

#include <map>

#include "model/collective.hpp"
#include "model/details/logged.hpp"

namespace collsight {

/// The process that a line is of, as far as the log shows.
struct Speaker {
  std::optional<int> rank;
  std::string host;
  int pid = 0;
  std::string tag;  ///< The launcher's name for it.

  auto operator<=>(const Speaker&) const = default;
};

/// An IPv4 address, or nothing: no name.
inline bool is_address(std::string_view host) { return host.find_first_not_of("0123456789.") == host.npos; }

/// Up to the first dot, which is all that NCCL prints.
inline std::string_view short_name(std::string_view host) { return host.substr(0, host.find('.')); }

/// Addresses must be the same, and names their short forms.
bool is_same_host(std::string_view one, std::string_view other);

/// Whether other output ran into the front of a host's name, or cut that off.
bool is_torn_name(std::string_view name, std::string_view host);

/// Such a name says nothing of which host it is.
inline bool is_loopback(std::string_view host) {
  return host == "localhost" || host.starts_with("127.") || host == "::1";
}

/// "night.log" from "night.log:14".
inline std::string_view file_of(std::string_view place) { return place.substr(0, place.rfind(':')); }

struct LogEvent {
  Speaker by;
  QuotedLine line;
  std::uint64_t order = 0;  ///< Among all of its job, the earliest first.
};

/// Errors of one process that differ only in their numbers.
struct LoggedError : LogEvent {
  const KnownError* known = nullptr;
  ErrorWeight weight = ErrorWeight::fatal;
  bool is_prose = false;  ///< Nothing marks it as an error but that word.
  bool is_kernels = false;
  bool was_handled = false;  ///< Python raised another as it handled this one.
  std::uint64_t count = 1;
  std::string peer;
  std::string gpu;
  std::optional<int> named_rank;
  std::optional<int> watchdog_rank;  ///< In its group, which before PyTorch 2.2 is all that a line has.
  std::string caller;
  /// The lines of ordinary output between it and the job's end. Empty for an error that no job gets over.
  std::optional<std::uint64_t> output_after = 0;

  [[nodiscard]] bool is_certain() const { return !output_after; }
  [[nodiscard]] bool lost_a_peer() const {
    return weight == ErrorWeight::echo && known->blames == ErrorBlame::link;
  }
};

/// How much ordinary output a job may still print after the error that ends it.
constexpr std::uint64_t output_of_an_ending(std::size_t ranks) { return 40 + 2 * ranks; }

struct LoggedExit : LogEvent {
  Exit exit;
  std::optional<int> local_rank;
  std::optional<int> task;  ///< Slurm's or MPI's, which is a rank only if no other launcher runs inside it.
  bool is_of_mpi = false;
  bool was_stopped = false;  ///< By its launcher, after another had failed.

  /// That, or by a signal that asks a process to end.
  [[nodiscard]] bool was_told_to_stop() const;
};

enum class ReportKind : std::uint8_t {
  timed_out,
  failed,     ///< The call ended in an error, or the log does not say how.
  signalled,  ///< Another rank had it dump its state.
};

/// What PyTorch says of where one rank stands in one process group.
struct WatchdogReport : LogEvent {
  ReportKind kind{};
  int group_rank = 0;
  std::string group;  ///< Empty before PyTorch 2.3.
  std::string description;
  bool group_is_named = false;  ///< Otherwise it is a number of the rank's own, which several groups share.
  std::string operation;        ///< Empty if unknown.
  Collective function = Collective::unknown;
  bool in_set_up = false;
  std::optional<int> awaited;  ///< In set-up, the rank of the group that is to publish its id.
  std::optional<std::int64_t> seq;
  std::optional<std::uint64_t> input_elements;
  std::optional<std::uint64_t> output_elements;
  std::optional<Nanos> waited;
  std::optional<std::int64_t> enqueued;
  std::optional<std::int64_t> completed;
  std::string caller;

  [[nodiscard]] bool is_in_default_group() const { return description == "default_pg" || group == "0"; }
};

/// One process in one communicator. A report as text lists only those that differ from most.
struct RasRank : LogEvent {
  std::string comm;
  int comm_rank = -1;
  int comm_size = 0;  ///< 0 if unknown.
  std::optional<RasFault> fault;
  bool is_ahead = false;  ///< Of another rank, for which it therefore waits.
  std::string operation;
  std::uint64_t launched = 0;
  std::uint64_t most_launched = 0;
};

struct RasReport {
  int ranks = 0;
  std::vector<RasRank> listed;
  std::optional<QuotedLine> unlisted_fault;  ///< One that too many ranks share for any to be listed.
  std::uint64_t most_launched = 0;
  bool is_moving = false;  ///< Since the report before it.
};

enum class GoodEnding : std::uint8_t {
  none,
  destroyed,  ///< Every rank destroyed its communicators, as a `finally` does after a failure too.
  succeeded,  ///< By its launcher's word.
};

/// One start of a job. A log may hold several, and one may be in several files.
struct JobLog {
  std::vector<LoggedError> errors;  ///< Each list is by `order`.
  std::vector<LoggedExit> exits;
  std::vector<WatchdogReport> reports;
  std::vector<LogEvent> leaving;  ///< Ranks whose Python began to exit.
  std::optional<RasReport> ras;

  std::map<int, Speaker> ranks;  ///< Those of which the log has any sign.
  int world = 0;                 ///< At least.
  bool world_is_known = false;   ///< Unless the job has hosts of which the log shows nothing.
  bool world_is_certain = false;
  std::set<std::string> networks;
  bool uses_p2p = false;
  bool hides_repeats = false;  ///< As Ray does.
  GoodEnding ending{};
  std::uint64_t dropped = 0;  ///< Events past a limit.

  [[nodiscard]] bool has_exit_or_report() const { return !exits.empty() || !reports.empty(); }
  [[nodiscard]] bool is_blank() const {
    return errors.empty() && !has_exit_or_report() && !ras && ending == GoodEnding::none;
  }
  [[nodiscard]] std::set<int> timed_out_ranks() const;
  /// The one with its first error, exit or report; empty if it has none.
  [[nodiscard]] std::string_view file() const;
  /// Empty if unknown.
  [[nodiscard]] std::string host_of(int rank) const;
};

void for_each_event(auto& log, auto visit) {
  for (auto& each : log.errors) visit(each);
  for (auto& each : log.exits) visit(each);
  for (auto& each : log.reports) visit(each);
  for (auto& each : log.leaving) visit(each);
}

}  // namespace collsight
