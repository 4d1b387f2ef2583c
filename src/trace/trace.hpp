// What each rank of one run did in each collective. All times are on one clock, from the start of the run.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/collective.hpp"
#include "model/note.hpp"
#include "probes/format/fields.hpp"
#include "probes/format/level.hpp"
#include "probes/format/records.hpp"

namespace collsight {

using format::Level;

/// Stands for an instant that was not recorded, where an `optional` would double the memory.
constexpr Nanos kUnknownTime = Nanos::min();
constexpr bool known(Nanos time) { return time != kUnknownTime; }

/// A kernel that seems to take longer has a damaged time, and a few such would overflow a sum.
constexpr Nanos kLongestKernel = std::chrono::days{10};

/// Beside `format::OpFlags`: the op's end is only a lower bound. See completion.hpp.
constexpr std::uint8_t kEndsEarly = 128;
/// Likewise: NCCL reported only its call, so it has no size, and its `seq` is its order. See unreported.hpp.
constexpr std::uint8_t kUnreported = 32;

/// One rank's part in a collective, or one send or receive.
struct Op {
  Nanos called = kUnknownTime;    ///< The program's call. A graph replay has none.
  Nanos enqueued = kUnknownTime;  ///< NCCL handed it to the GPU and the proxy.
  Nanos start = kUnknownTime;     ///< Its first channel began: the rank's true arrival.
  Nanos end = kUnknownTime;       ///< Its last channel or transfer ended.
  std::uint64_t count = 0;        ///< NCCL's: per rank for all-gather, reduce-scatter and all-to-all.
  std::uint32_t id = 0;           ///< What marks and transfers refer to.
  std::uint32_t seq = 0;          ///< The count per function; for a send or a receive, per peer.
  std::uint32_t order = 0;        ///< How many numbered collectives came before it on the communicator.
  std::int32_t peer = -1;         ///< The root or the other end, as a rank of the communicator.
  Collective function = Collective::unknown;
  DataType type = DataType::unknown;
  Algorithm algorithm = Algorithm::unknown;
  Protocol protocol = Protocol::unknown;
  std::uint8_t channels = 0;       ///< 0 if unknown.
  std::uint8_t open_channels = 0;  ///< Begun and not ended.
  std::uint8_t flags = 0;          ///< `format::OpFlags`.
  /// An all-to-all put together from its sends and receives; or in a profile, a batch of those or a part of
  /// one.
  bool of_messages : 1 = false;
  std::uint8_t stream : 7 = 0;  ///< Numbered from 1 within its process; 0 if unknown.

  [[nodiscard]] bool timed() const { return known(start) && known(end); }
  /// One kernel of several sends and receives. Those follow it, with its times.
  [[nodiscard]] bool is_batch() const { return of_messages && function == Collective::send_recv; }
  [[nodiscard]] bool is_in_batch() const { return of_messages && is_send_or_recv(function); }
};
static_assert(sizeof(Op) == 64);

/// One slot's trip through a connection. Each time is when that wait began.
struct Step {
  Nanos gpu = kUnknownTime;
  Nanos credit = kUnknownTime;
  Nanos wire = kUnknownTime;
  Nanos flush = kUnknownTime;
  Nanos done = kUnknownTime;
  std::uint32_t number = 0;
  std::uint32_t bytes = 0;
};

/// What one channel sent to one peer, or received from it, for one op.
struct Transfer {
  std::uint32_t op = 0;
  int peer = -1;  ///< A rank of the communicator.
  int channel = 0;
  bool sends = false;
  std::uint32_t planned_steps = 0;
  std::uint32_t thread = 0;
  Nanos start = kUnknownTime;
  Nanos end = kUnknownTime;
  Nanos kernel_end = kUnknownTime;  ///< Kept in an op's first transfer.
  std::vector<Step> steps;
};

/// A thread reached a stage of NCCL's path.
struct Mark {
  Nanos time{};
  std::uint32_t id = 0;
  std::uint32_t thread = 0;
  format::MarkKind stage{};
};

/// A call that NCCL has not enqueued.
struct PendingCall {
  Nanos time{};
  Collective function = Collective::unknown;
  std::uint32_t id = 0;
  std::uint64_t count = 0;  ///< As called; 0 if unknown.
  DataType type = DataType::unknown;
};

/// One rank's side of a communicator.
struct Member {
  int rank = -1;  ///< Job-wide.
  int comm_rank = -1;
  Nanos created = kUnknownTime;
  Nanos destroyed = kUnknownTime;
  std::vector<Op> collectives;      ///< By `position`.
  std::vector<Op> messages;         ///< Sends and receives as enqueued, and collectives that have no number.
  std::vector<Transfer> transfers;  ///< By op.
  std::optional<PendingCall> pending;
  std::uint32_t last_caller =
      0;  ///< The thread of its last call; 0 if a graph was replayed since, or if unknown.

  [[nodiscard]] std::span<const Transfer> transfers_of(const Op& op) const;
  /// When the rank's stream moved on. Its proxy may still have been sending.
  [[nodiscard]] Nanos kernel_end(const Op& op) const {
    const std::span<const Transfer> own = transfers.empty() ? transfers : transfers_of(op);
    return own.empty() ? op.end : own.front().kernel_end;
  }
};

struct Communicator {
  std::uint64_t id = 0;
  std::string name;
  int size = 0;
  int nodes = 0;                ///< 0 if unknown.
  std::vector<Member> members;  ///< Those that were recorded, by `comm_rank`.

  /// Null if that rank was not recorded.
  [[nodiscard]] const Member* member(int comm_rank) const;
  /// Its job-wide number, if it was recorded.
  [[nodiscard]] std::optional<int> job_rank(int comm_rank) const;
};

/// Totals since the thread began; a figure that the machine lacks is empty.
struct ThreadSample {
  Nanos time{};
  std::optional<Nanos> run;
  std::optional<Nanos> run_queue;
  std::optional<std::uint64_t> involuntary_switches;
  int cpu = -1;
};

struct Thread {
  std::uint32_t id = 0;
  std::string name;
  std::string role;                                         ///< progress, socket_helper, service or caller.
  std::vector<std::pair<Nanos, std::string>> allowed_cpus;  ///< From each time on.
  std::vector<ThreadSample> samples;
};

/// What a process wrote, to files or through TLS, in the `format::kWritesPeriod` before `time`.
struct BulkWrite {
  Nanos time{};
  Bytes bytes = 0;
};

/// One thread's socket calls of one kind on one connection over a stretch of time.
struct SocketUse {
  Nanos first{};
  Nanos last{};
  Nanos busy{};
  Nanos moving{};  ///< In the calls that moved bytes.
  std::uint64_t calls = 0;
  std::uint64_t would_block = 0;
  std::uint64_t delayed_calls = 0;
  Bytes bytes = 0;
  std::uint32_t thread = 0;
  std::optional<int> peer;  ///< Job-wide.
  bool from_nccl = false;
  format::SocketCall call{};
};

/// One socket call that moved bytes.
struct SocketMove {
  Nanos start{};
  Nanos end{};
  std::uint32_t bytes = 0;
  std::uint32_t thread = 0;
  std::optional<int> peer;  ///< Job-wide.
  bool sends = false;
};

/// A kernel, copy, memset or NVTX range.
struct GpuActivity {
  Nanos launched = kUnknownTime;
  Nanos start{};
  Nanos end{};
  Bytes bytes = 0;
  std::uint32_t name = 0;  ///< An index into the trace's `names`.
  std::uint32_t stream = 0;
  format::Activity kind{};
};

/// What the sampler saw of a GPU, an InfiniBand port or the control group. docs/formats.md lists the fields.
struct Reading {
  Nanos time{};
  format::Fields fields;
};

enum class Ending : std::uint8_t {
  none,    ///< Still running, or killed.
  closed,  ///< It destroyed its communicators.
  exited,
};

struct Rank {
  int rank = -1;
  std::string host;
  int pid = 0;
  std::string gpu;      ///< Its UUID, or empty.
  std::string library;  ///< nccl or mpi; empty if it never loaded either.
  Level level = Level::ops;
  int sample = 1;         ///< One collective in this many is timed.
  std::size_t clock = 0;  ///< An index into the trace's `clocks`.
  /// NCCL_* settings, and under other names the versions and the tuner's digest.
  std::map<std::string, std::string> settings;

  Nanos first_seen{};
  Nanos last_seen{};  ///< The last sign of life, whether or not it did anything.
  Nanos sign_period = std::chrono::milliseconds{100};  ///< It may have lived so much longer.
  Ending ending = Ending::none;
  std::uint64_t dropped = 0;
  Nanos last_drop = kUnknownTime;  ///< Up to here, collectives may be missing through drops or damage.
  bool unseen_graphs = false;      ///< It has captured calls whose replays are not recorded.
  bool lost_beginning = false;     ///< Its oldest segments are gone.

  std::vector<Mark> marks;  ///< These and the next four are by time.
  std::vector<BulkWrite> writes;
  std::vector<SocketUse> socket_uses;
  std::vector<SocketMove> socket_moves;
  std::vector<GpuActivity> activities;
  std::vector<Thread> threads;
  std::vector<Reading> readings;
  std::string folder;  ///< Of its segments and stacks; empty for another tool's files.
};

/// How one host's clock was moved onto the first host's.
struct HostClock {
  std::string host;
  Nanos offset{};  ///< How far its wall clock was ahead as the run began.
  double drift_ppm = 0;
  /// Empty if no collective tied it to the first host: then only its wall clock placed it.
  std::optional<Nanos> error;
  std::function<Nanos(Nanos)> run_time;  ///< Of an instant on its monotonic clock.
  std::string name;                      ///< As a recording's processes give it.

  /// Too poorly placed for its ranks' times to bound another host's.
  [[nodiscard]] bool loose() const { return !error || *error > std::chrono::milliseconds{1}; }
};

struct Trace {
  std::string job;
  std::string folder;  ///< Of a recording's first segment.
  std::int64_t began_unix_ns = 0;
  bool running = false;                     ///< Whether a rank was still writing when it was read.
  Level level = Level::ops;                 ///< The lowest among the ranks.
  int world = 0;                            ///< Ranks in the job, recorded or not.
  std::vector<Rank> ranks;                  ///< Those that were recorded, by number.
  std::vector<Communicator> communicators;  ///< The largest first.
  std::vector<HostClock> clocks;
  std::vector<std::string> names;  ///< Of kernels and ranges. The first is empty.
  std::uint64_t dropped = 0;       ///< Events that writers could not store.
  std::vector<Note> warnings;      ///< What could not be read, and what was left out.

  /// Null if that rank was not recorded.
  [[nodiscard]] const Rank* rank(int number) const;
  [[nodiscard]] std::size_t index_of(int recorded) const { return rank(recorded) - ranks.data(); }
  [[nodiscard]] std::vector<int> missing_ranks() const;
  [[nodiscard]] bool is_nccl_kernel(const GpuActivity& activity) const;
  /// The last sign of life of any rank.
  [[nodiscard]] Nanos end() const;
};

/// The same for every rank's part in one collective, and rising from each collective to the next.
constexpr std::uint64_t position(const Op& op) {
  return std::uint64_t{op.order} << 32U | (op.of_messages ? op.seq : ~std::uint32_t{0});
}

/// Whether two timed sends or receives ran in one kernel. Its channels begin a few microseconds apart.
constexpr bool are_one_launch(const Op& one, const Op& other) {
  return std::chrono::abs(one.start - other.start) < std::chrono::microseconds{20};
}

/// How far apart two ranks' times can be through their clocks alone. Empty if that is unknown.
std::optional<Nanos> clock_error(const Trace& trace, const Rank& a, const Rank& b);

/// nccl-tests' size.
std::optional<Bytes> size_of(const Op& op, const Communicator& comm);

/// The name of a call, as findings and notes hold it. Without an op, that of the communicator's set-up.
CallPlace place_of(const Communicator& comm, const Op* op);

/// "rank 3", "ranks 0-2, 5".
std::string show_ranks(std::vector<int> ranks);

/// A communicator's id as users see it: "0x" and 16 hex digits.
std::string show_comm(std::uint64_t id);

}  // namespace collsight
