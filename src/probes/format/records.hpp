// The records in a block, each without its first word. A record may grow at its end: readers ignore what
// they do not know and take what is missing as zero. Type numbers are never reused.
#pragma once

#include <cstdint>

#include "probes/format/layout.hpp"

namespace collsight::format {

/// Functions, data types, algorithms and protocols are stored under NCCL's own numbers, and these.
constexpr std::uint8_t kUnknownCode = 255;
constexpr std::uint8_t kBroadcastCode = 0;
constexpr std::uint8_t kReduceCode = 1;
constexpr std::uint8_t kSendRecvCode = 5;
constexpr std::uint8_t kSendCode = 6;
constexpr std::uint8_t kRecvCode = 7;
constexpr std::uint8_t kAllToAllCode = 8;

// ---- Every writer ----

struct ClockRecord {
  static constexpr std::uint8_t kType = 1;
  ClockPair pair;
};

/// The block's later records are this thread's: it took the block over from one that ended.
struct ThreadChange {
  static constexpr std::uint8_t kType = 2;
  std::uint64_t thread;
};

/// Followed by a piece of a fact: encoded fields, of which `kind` says what they describe. docs/formats.md
/// lists the kinds. A standing fact is repeated in every segment under the same id.
struct FactPiece {
  static constexpr std::uint8_t kType = 3;
  std::uint32_t id;
  std::uint32_t total_bytes;
  std::uint32_t offset;
  std::uint32_t piece_bytes;
  std::uint64_t ticks;  ///< When the fact was first stated.
};

constexpr std::size_t kMostFactBytes = 65536;

// ---- Calls: every level ----
// Ids are unique in a writer and never 0. `comm` is the `number` of a communicator fact.

/// The program called a collective, a send or a receive. Its `OpRecord` follows once NCCL has connected,
/// planned and launched it.
struct CallRecord {
  static constexpr std::uint8_t kType = 16;
  std::uint32_t id;
  std::uint32_t comm : 24;
  std::uint32_t function : 8;  ///< As called: all-to-all, for the sends and receives that make one up.
};

/// Follows a communicator's first call of a function in each doubling of the count. Only such a call can need
/// new connections, and it never gets its `OpRecord` if the other ranks made another.
struct CallSize {
  static constexpr std::uint8_t kType = 27;
  std::uint64_t count : 48;  ///< As called.
  std::uint64_t data_type : 16;
  std::uint32_t id;
  std::uint32_t unused;
};

enum OpFlags : std::uint8_t {
  kTimed = 1,       ///< Its channels will be reported.
  kFromGraph = 2,   ///< Replayed from a CUDA graph.
  kUnnumbered = 4,  ///< NCCL did not count it: `seq` and `order` mean nothing.
  kCopyEngine = 8,  ///< Run by copy engines, and counted apart from the others.
  /// `seq` and `order` count only replayed ops, and the other ops' counts leave those out.
  kCountsReplays = 16,
};

/// One rank's part in a collective, or a send or a receive, as it is enqueued.
struct OpRecord {
  static constexpr std::uint8_t kType = 17;
  std::uint32_t id;  ///< Its call's, if it has a call to itself.
  std::uint32_t comm : 24;
  std::uint32_t function : 8;
  std::uint64_t count : 48;  ///< NCCL's: per rank for all-gather, reduce-scatter and all-to-all.
  std::uint64_t data_type : 8;
  std::uint64_t flags : 8;
  std::uint32_t seq;    ///< Collectives: NCCL's count per function. Others: the count per peer and direction.
  std::uint32_t order;  ///< How many numbered collectives came before it on the communicator.
  std::int32_t peer;    ///< The root, or the other end, as a rank of the communicator.
  std::uint8_t algorithm;
  std::uint8_t protocol;
  std::uint8_t channels;  ///< 0 if unknown.
  std::uint8_t stream;    ///< Numbered from 1 within the process; 0 if unknown.
};
static_assert(sizeof(CallRecord) == 8 && sizeof(OpRecord) == 32);

// ---- Level `launches` ----

/// The op, or the call, runs in a launch that has stamps. A launch is the kernels of one group on one
/// communicator.
struct LaunchedOp {
  static constexpr std::uint8_t kType = 24;
  std::uint32_t op;
  std::uint32_t launch;
};

/// One for each kernel of the launch. The record's time is when the host noticed, and `gpu_ns` is the GPU's
/// own timer.
template <std::uint8_t Type>
struct LaunchStamp {
  static constexpr std::uint8_t kType = Type;
  std::uint32_t launch;
  std::uint32_t unused;
  std::uint64_t gpu_ns;
};
using LaunchStart = LaunchStamp<25>;
using LaunchEnd = LaunchStamp<26>;

// ---- Level `kernels` ----

/// The record's time is when the host noticed. `gpu_ns` is the GPU's own timer, or 0 where there is none.
template <std::uint8_t Type>
struct ChannelEvent {
  static constexpr std::uint8_t kType = Type;
  std::uint32_t op;
  std::uint32_t channel;
  std::uint64_t gpu_ns;
};
using ChannelStart = ChannelEvent<18>;
using ChannelEnd = ChannelEvent<19>;

// ---- Level `steps` ----

enum class MarkKind : std::uint32_t {
  task_queued = 1,     ///< `id` is the call's.
  group_ending = 2,    ///< The outermost group begins to end.
  launching = 3,       ///< The kernel launch begins.
  launched = 4,        ///< The kernel launch returns.
  proxy_posted = 5,    ///< `id` is the op's: its proxy operations are posted.
  group_ended = 6,     ///< Control returns to the program.
  proxy_sleeping = 7,  ///< `id` is a communicator's number, here and below.
  proxy_woken = 8,
  proxy_appending = 9,
};

/// The writing thread reached a stage.
struct MarkRecord {
  static constexpr std::uint8_t kType = 20;
  std::uint32_t id;
  MarkKind stage;
};

/// NCCL's proxy operation: what one channel sends to one peer, or receives from it, for one op.
struct TransferRecord {
  static constexpr std::uint8_t kType = 21;
  std::uint32_t id;
  std::uint32_t op;
  std::int32_t owner_pid;  ///< Not 0 under PXN, where `op` is an id of that other process.
  std::int32_t peer;
  std::uint32_t steps;
  std::uint16_t channel;
  std::uint16_t sends;
};

struct TransferEnd {
  static constexpr std::uint8_t kType = 22;
  std::uint64_t id;
};

/// The wait that a step begins. A send has the first three in this order; a receive has wire, flush, gpu.
enum class StepState : std::uint8_t { gpu = 0, credit = 1, wire = 2, flush = 3, done = 4 };

struct StepRecord {
  static constexpr std::uint8_t kType = 23;
  std::uint32_t transfer;
  std::uint32_t step : 24;
  std::uint32_t state : 8;
};

/// A `StepRecord` with its size: a send's `wire` state and a receive's `flush` state.
struct SizedStep {
  static constexpr std::uint8_t kType = StepRecord::kType;
  StepRecord step;
  std::uint64_t bytes;
};

// ---- The thread sampler ----

constexpr std::uint64_t kAbsent = ~std::uint64_t{0};

/// Totals since the thread began, or `kAbsent`. A `thread` fact gives its name, role and allowed CPUs.
struct ThreadSampleRecord {
  static constexpr std::uint8_t kType = 32;
  std::uint32_t thread;
  std::int32_t cpu;  ///< Where it last ran, or -1.
  std::uint64_t run_ns;
  std::uint64_t run_queue_ns;
  std::uint64_t involuntary_switches;
};

constexpr std::chrono::milliseconds kWritesPeriod{250};

/// What the process passed to `write` and its kin in the last `kWritesPeriod`, if that is more than a log's.
struct BulkWriteRecord {
  static constexpr std::uint8_t kType = 33;
  std::uint64_t bytes;
};

// ---- The kernel probe ----

enum class Activity : std::uint8_t { kernel = 0, copy = 1, memset = 2, range = 3 };

/// Times are on the host's monotonic clock; the record's own time is only when it was drained.
struct GpuActivityRecord {
  static constexpr std::uint8_t kType = 48;
  std::int64_t start_ns;
  std::int64_t end_ns;
  std::int64_t launched_ns;  ///< When the host asked for it, or 0 if unknown.
  std::uint32_t name;        ///< The id of a `name` fact, or 0.
  std::uint32_t stream;      ///< For an NVTX range, its thread.
  std::uint64_t bytes : 48;
  std::uint64_t device : 8;
  std::uint64_t activity : 8;
};

// ---- The socket probe ----

enum class SocketCall : std::uint32_t {
  send = 0,
  recv = 1,
  poll = 2,
  epoll_wait = 3,
  ioctl = 4,
  sleep = 5,
  accept = 6,  ///< Its connection is the listening socket, which has no `remote`.
};

/// One thread's calls of one kind on one connection, summed since its last such record. A call that stays
/// blocked adds to `busy_ticks` and `last_ticks` as it waits, and to the rest when it returns.
struct SocketUseRecord {
  static constexpr std::uint8_t kType = 64;
  std::uint32_t connection;  ///< The id of a `connection` fact, or 0 for calls on none.
  std::uint32_t thread;
  SocketCall call;
  std::uint32_t delayed_calls;
  std::uint64_t first_ticks;  ///< When the first of these calls began.
  std::uint64_t last_ticks;   ///< When the last one returned.
  std::uint64_t calls;
  std::uint64_t would_block;
  std::uint64_t bytes;
  std::uint64_t busy_ticks;    ///< In all the calls.
  std::uint64_t moving_ticks;  ///< In the calls that moved bytes.
};

/// One send or receive that moved bytes, written by the thread that made it as it returns. Level `steps`.
struct SocketMoveRecord {
  static constexpr std::uint8_t kType = 65;
  std::uint32_t connection : 31;
  std::uint32_t sends : 1;
  std::uint32_t bytes;
  std::uint64_t began_ticks;
};

// ---- Summaries ----
// Times are on the host's monotonic clock.

/// What one rank did in a stretch of time. A stretch in which it did nothing has no record.
struct StretchRecord {
  static constexpr std::uint8_t kType = 80;
  std::int64_t first_ns;  ///< Its first and last call, or end of a kernel.
  std::int64_t last_ns;
  std::uint64_t busy_ns;   ///< In those of NCCL's kernels that ended here, wherever they began.
  std::uint64_t elements;  ///< The sum of the ops' counts.
  std::uint32_t calls;
  std::uint32_t timed;        ///< Of the calls.
  std::uint32_t written_mib;  ///< By the process, since the stretch before.
  std::uint16_t slot;         ///< As in the communicator facts.
  std::uint16_t incomplete;   ///< 1 if events are missing in it or before it.
};

/// Of the functions, counts, data types and roots of a series of collectives.
struct CallsChecksum {
  static constexpr std::uint8_t kType = 81;
  std::int64_t first_ns;
  std::int64_t last_ns;
  std::uint32_t comm;
  std::uint32_t first;  ///< The `order` of the first.
  std::uint32_t calls;
  std::uint32_t checksum;
};

}  // namespace collsight::format
