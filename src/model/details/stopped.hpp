// The details of findings on why a job hung or ended.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/collective.hpp"
#include "model/details/hosts.hpp"
#include "model/details/logged.hpp"

namespace collsight {

/// Among the collectives that one communicator has in a CUDA graph, counting from 1.
struct PlaceInGraph {
  int number = 0;
  int of = 0;

  auto operator<=>(const PlaceInGraph&) const = default;
};

/// One call of a job, or the set-up of a communicator.
struct CallPlace {
  std::optional<std::uint64_t> comm;  ///< None in the set-up of a job's first.
  std::string comm_name;
  std::string process_group;  ///< PyTorch's name for it, where PyTorch is the source.
  std::string operation;      ///< Empty in set-up.
  std::int64_t seq = 0;
  std::optional<Bytes> size_bytes;
  std::optional<int> peer;  ///< Of a send or a receive.
  bool peer_is_job_wide = true;
  bool sends = false;
  std::optional<PlaceInGraph> in_graph;

  auto operator<=>(const CallPlace&) const = default;
};

enum class HangShape : std::uint8_t { absent_rank, all_arrived, cycle };

/// What is known of the rank that the others wait for.
enum class Fate : std::uint8_t {
  no_recording,
  no_dump,
  exited,
  destroyed_communicators,
  killed,
  alive,
  overtaken,  ///< It stands in `last_call`, which others have finished.
  outside_collectives,
  silent,  ///< Its log has no time-out.
};

enum class CallState : std::uint8_t { untimed, never_began, began, finished };

struct AwaitedRank {
  Fate fate{};
  std::optional<CallPlace> last_call;
  std::optional<Nanos> called_at;
  CallState call_state = CallState::untimed;
  bool never_enqueued = false;           ///< The call that the others wait in.
  std::optional<std::int64_t> last_seq;  ///< That it enqueued in their group.
  bool has_gaps = false;
  std::optional<Nanos> last_seen;
  std::optional<int> pid;
  std::optional<Bytes> written_bytes;  ///< During the wait, if it may be saving a checkpoint.
  bool is_busy = false;                ///< It is rank 0 and works on its CPU, as in an evaluation.
};

enum class StepFault : std::uint8_t { never_received, never_sent, never_arrived, never_consumed };

/// The step that the others are stuck behind.
struct StuckStep {
  StepFault fault{};
  int sender = 0;
  int receiver = 0;
  int channel = 0;
  std::uint32_t number = 0;
  std::optional<Nanos> since;

  [[nodiscard]] bool on_the_wire() const {
    return fault == StepFault::never_sent || fault == StepFault::never_arrived;
  }
};

/// One rank in a call that does not finish.
struct RankWait {
  int rank = 0;
  CallPlace call;
  Nanos since{};
  std::optional<Nanos> length;
  std::string caller;        ///< The line of the job's code.
  std::vector<int> awaited;  ///< Empty if all have arrived; -1 for a rank whose number is unknown.
  bool never_enqueued = false;
};

struct Hang {
  HangShape shape{};
  RankWait waiter;             ///< The wait that shows it best.
  std::vector<int> waiting;    ///< In the waiter's call.
  std::vector<int> elsewhere;  ///< For the same rank, in other calls.
  std::vector<int> behind;     ///< For any of those, however indirectly.
  std::vector<RankWait> cycle;
  std::optional<AwaitedRank> awaited;
  std::optional<StuckStep> stuck_step;
  bool steps_recorded = false;
  bool untimed = false;  ///< All have made the call, and their GPUs may or may not have begun it.
  bool from_dumps = false;
  std::optional<LoggedWait> logged;           ///< If it is from a log.
  std::optional<std::int64_t> since_unix_ns;  ///< The waiter's, if it is not.
  bool may_be_pause = false;                  ///< The job was ended soon after, or `may_go_on`.
  bool may_go_on = false;                     ///< The job still runs, and waits for rank 0 outside its calls.
};

/// All ranks stopped outside their calls, so none waits for another.
struct Standstill {
  CallPlace last_call;
  Nanos length{};
  std::size_t iterations = 0;  ///< Before it.
  Nanos usual_iteration{};
  Nanos longest_iteration{};
};

/// What every rank must pass alike.
struct Signature {
  Collective function{};
  std::uint64_t count = 0;
  DataType type = DataType::unknown;
  std::optional<int> root;

  auto operator<=>(const Signature&) const = default;
};

struct CallSide {
  Signature call;
  std::vector<int> ranks;
};

struct CallMismatch {
  std::string comm_name;
  std::uint32_t order = 0;         ///< Of the call on its communicator.
  std::vector<CallSide> sides;     ///< The one taken to be right first, and the accused last.
  std::optional<QuotedLine> line;  ///< If it is from a log.
  bool even = false;
  bool completed = false;
  std::size_t later_calls = 0;
};

struct MessageMismatch {
  CallPlace send;
  CallPlace receive;
  std::string peer_host;
};

enum class FailureKind : std::uint8_t {
  died,
  failed,
  vanished,  ///< It fell silent, with no error and no exit that was seen.
  launcher_ended,
  frozen,
  never_started,
  behind,
  none_behind,
};

/// How the supervisor saw a job end.
struct RankFailure {
  FailureKind kind{};
  std::vector<int> ranks;         ///< Those that ended so. Of several that failed, the first is first.
  std::vector<int> out_of_sight;  ///< They write to other hosts' disks, and may be the cause.
  std::string first_host;
  std::optional<Exit> exit;
  std::string error;  ///< The rank's own.
  Nanos still{};
  std::optional<std::string> reached;  ///< What the live ranks were doing; empty while they connected.
  std::string log;
};

struct BenchmarkFailure {
  std::string place;
  std::string line;
  std::size_t later_runs = 0;
  std::vector<OddSet> sets;  ///< Among many hosts, those whose runs failed and that no one host explains.
};

}  // namespace collsight
