#include "analysis/explain/path.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/matching/links.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

using format::MarkKind;

// The functions are named as in NCCL 2.30.
const PathStage kApiCall{"API call", "ncclEnqueueCheck, taskAppend",
                         "The call is checked and becomes a task.", "caller"};
const PathStage kTaskQueue{"task queue", "ncclGroupEnd",
                           "The task waits for the outermost group to end; a lone call is its own group.",
                           "caller"};
const PathStage kGroupEnd{"group end", "ncclGroupEndInternal, groupLaunch, ncclPrepareTasks",
                          "The algorithm is chosen, and on first use connected.", "caller"};
const PathStage kPlan{"plan", "doLaunches, ncclLaunchPrepare, scheduleCollTasksToPlan",
                      "Tasks leave the queue for a kernel plan.", "caller"};
const PathStage kLaunch{"kernel launch", "ncclLaunchKernel", "The kernel is put on the stream.", "caller"};
const PathStage kPost{"proxy operation",
                      "hostStreamPlanTask, uploadProxyOps, ncclProxySaveOp, ncclProxyStart",
                      "An operation for each channel and peer is posted, and the proxy is woken.", "caller"};
const PathStage kProgress{"progress thread", "ncclProxyProgress, ncclProxyGetPostedOps, progressOps",
                          "The loop that drives every send takes them up.", "progress"};
const PathStage kKernel{"kernel", "ncclDevKernel_*",
                        "It fills and drains 8 slots for each connection, and never calls a socket.", "GPU"};
const PathStage kSteps{"steps", "sendProxyProgress, recvProxyProgress",
                       "Each slot is offered, filled, sent and freed.", "progress"};
const PathStage kSockets{"socket calls", "ncclNetSocketTest, ncclSocketProgress, ncclOsSocketProgressOpt",
                         "Polling a request makes the non-blocking send and recv calls.", "progress"};
const PathStage kCompletion{"completion", "ncclDevKernel_*, progressOps",
                            "The GPU takes the last slot, and the proxy retires its operations.", "GPU"};
const PathStage kMpiCall{"collective", "MPI", "MPI runs it within the call.", "caller"};

constexpr const char* kNeedsSteps = "Not timed: needs level steps.";

PathStage timed(PathStage stage, Nanos start, Nanos end, std::uint32_t thread,
                std::string otherwise = kNeedsSteps) {
  if (thread != 0) stage.thread = thread;
  if (known(start)) stage.start = start;
  if (known(start) && known(end)) {
    stage.duration = std::max(Nanos{}, end - start);
  } else {
    stage.detail = std::move(otherwise);
  }
  return stage;
}

class Path {
 public:
  Path(const Trace& trace, const Match& match, std::size_t place)
      : match_(match),
        member_(match.comm->members[place]),
        op_(*match.ops[place]),
        rank_(*trace.rank(member_.rank)),
        transfers_(transfers_in(op_, member_, *match.comm)) {
    for (const Transfer* transfer : transfers_) {
      taken_up_ = known(taken_up_) ? std::min(taken_up_, transfer->start) : transfer->start;
      for (const Step& step : transfer->steps)
        last_step_ = std::max({last_step_, step.done, step.wire, step.gpu});
    }
    // The proxy takes up operations early, and they then wait their turn on the connection.
    const Nanos before = &op_ == member_.collectives.data() ? kUnknownTime : std::prev(&op_)->end;
    first_step_ = known(taken_up_) && before < last_step_ ? std::max(taken_up_, before) : taken_up_;
  }

  [[nodiscard]] std::vector<PathStage> stages() const {
    if (rank_.library == "mpi")
      return {with_wait(timed(kMpiCall, op_.start, op_.end, 0, "Not timed.")), socket_calls()};
    std::vector<PathStage> all = on_caller();
    const char* no_transfer = rank_.level < Level::steps
                                  ? kNeedsSteps
                                  : "None was recorded: within a node, the kernel moves the data itself.";
    const std::uint32_t progress = transfers_.empty() ? 0 : transfers_.front()->thread;
    const Mark posted = first_mark(MarkKind::proxy_posted, op_.enqueued);
    all.push_back(timed(kProgress, std::min(known(posted.time) ? posted.time : op_.enqueued, taken_up_),
                        taken_up_, progress, no_transfer));
    if (known(taken_up_) && known(op_.enqueued))
      all.back().detail = was_asleep() ? "It was asleep." : "It was awake.";
    all.push_back(kernel());
    all.push_back(timed(kSteps, first_step_, last_step_, progress, no_transfer));
    all.push_back(socket_calls());
    const Nanos kernel_end = member_.kernel_end(op_);
    all.push_back(timed(kCompletion, known(last_step_) ? std::min(last_step_, kernel_end) : kernel_end,
                        op_.end, 0,
                        known(op_.start) ? "It never ended." : "Not timed: needs level kernels."));
    return all;
  }

  [[nodiscard]] std::vector<PeerSteps> peers() const {
    std::map<std::pair<bool, int>, std::vector<const Transfer*>> groups;
    for (const Transfer* transfer : transfers_)
      groups[{!transfer->sends, transfer->peer}].push_back(transfer);
    std::vector<PeerSteps> all;
    for (const auto& [key, transfers] : groups)
      all.push_back(peer_steps(match_.comm->job_rank(key.second).value_or(key.second), transfers));
    return all;
  }

 private:
  static PeerSteps peer_steps(int peer, std::span<const Transfer* const> transfers) {
    PeerSteps sum{.peer = peer, .sends = transfers.front()->sends, .channels = transfers.size()};
    const auto median_wait = [&](Nanos Step::*from, Nanos Step::*to) {
      std::vector<Nanos> waits;
      for (const Transfer* transfer : transfers) {
        for (const Step& step : transfer->steps) {
          if (known(step.*from) && known(step.*to)) waits.push_back(step.*to - step.*from);
        }
      }
      return waits.empty() ? std::nullopt : std::optional(lower_median(waits));
    };
    for (const Transfer* transfer : transfers) {
      sum.steps += transfer->steps.size();
      for (const Step& step : transfer->steps) sum.bytes += step.bytes;
    }
    sum.wire = median_wait(&Step::wire, sum.sends ? &Step::done : &Step::flush);
    sum.credit = median_wait(&Step::credit, &Step::wire);
    sum.flush = median_wait(&Step::flush, &Step::gpu);
    sum.gpu = median_wait(&Step::gpu, !sum.sends ? &Step::done : sum.credit ? &Step::credit : &Step::wire);
    return sum;
  }

  /// A group's marks carry the id of only one of its calls, so they are found by thread and time.
  [[nodiscard]] Mark first_mark(MarkKind stage, Nanos from, std::uint32_t thread = 0,
                                Nanos until = Nanos::max()) const {
    auto mark = std::partition_point(rank_.marks.begin(), rank_.marks.end(),
                                     [from](const Mark& each) { return each.time < from; });
    for (; known(from) && mark != rank_.marks.end() && mark->time <= until; ++mark) {
      const bool is_own = thread != 0 ? mark->thread == thread : mark->id == op_.id || op_.of_messages;
      if (mark->stage == stage && is_own) return *mark;
    }
    return {.time = kUnknownTime};
  }

  [[nodiscard]] std::vector<PathStage> on_caller() const {
    const Mark queued = first_mark(MarkKind::task_queued, op_.called, 0, op_.enqueued);
    const std::uint32_t caller = queued.thread;
    const Mark ending = first_mark(MarkKind::group_ending, queued.time, caller, op_.enqueued);
    const Mark launching = first_mark(MarkKind::launching, ending.time, caller, op_.enqueued);
    const Mark launched = first_mark(MarkKind::launched, launching.time, caller);
    const Mark posted = first_mark(MarkKind::proxy_posted, op_.enqueued);
    const char* why_not = (op_.flags & format::kFromGraph) != 0
                              ? "It was replayed from a CUDA graph, with no call."
                          : rank_.level < Level::steps
                              ? kNeedsSteps
                              : "Not timed: NCCL reports it from 2.28 on, for collectives that are sampled.";
    std::vector<PathStage> all{timed(kApiCall, op_.called, queued.time, caller, why_not),
                               timed(kTaskQueue, queued.time, ending.time, caller, why_not),
                               timed(kGroupEnd, ending.time, launching.time, caller, why_not),
                               timed(kPlan, ending.time, launching.time, caller, why_not),
                               timed(kLaunch, launching.time, launched.time, caller, why_not),
                               timed(kPost, op_.enqueued, posted.time, posted.thread)};
    all[3].shares_time = all[3].duration.has_value();
    if (posted.thread != 0 && posted.thread != caller && (caller != 0 || !known(op_.called)))
      all.back().runs_on = "host callback";
    return all;
  }

  [[nodiscard]] bool was_asleep() const {
    const Mark woken = first_mark(MarkKind::proxy_woken, op_.enqueued, transfers_.front()->thread, taken_up_);
    return known(woken.time);
  }

  [[nodiscard]] PathStage with_wait(PathStage stage) const {
    if (!match_.timed) return stage;
    const Nanos wait = std::min(match_.last_arrival, op_.end) - op_.start;
    stage.detail += wait > Nanos{} ? fmt::format("It waited {} for rank {}.", show_time(wait),
                                                 match_.comm->members[match_.last].rank)
                    : std::ssize(match_.comm->members) < match_.comm->size
                        ? "It may have waited for ranks that were not recorded."
                        : "This rank was the last to arrive.";
    return stage;
  }

  [[nodiscard]] PathStage kernel() const {
    PathStage stage = timed(kKernel, op_.start, member_.kernel_end(op_), 0,
                            known(op_.start) ? "It never ended." : "Not timed: needs level kernels.");
    if (stage.duration && op_.start > op_.enqueued)
      stage.detail = fmt::format("It began {} after it was enqueued. ", show_time(op_.start - op_.enqueued));
    return with_wait(stage);
  }

  [[nodiscard]] bool moves_its_data(const SocketMove& move) const {
    const auto is_helper = [&move](const Thread& thread) {
      return thread.id == move.thread && thread.role == "socket_helper";
    };
    return rank_.library == "mpi" || move.thread == transfers_.front()->thread ||
           std::any_of(rank_.threads.begin(), rank_.threads.end(), is_helper);
  }

  [[nodiscard]] PathStage socket_calls() const {
    const bool in_call = rank_.library == "mpi";
    PathStage stage =
        in_call ? PathStage{kSockets.name, "writev, readv", "MPI's TCP transport makes them.", "caller"}
                : kSockets;
    const Nanos from = in_call ? op_.start : first_step_;
    const Nanos to = in_call ? op_.end : last_step_;
    std::array<SocketUse, 2> sums{};
    SocketMove whole{kUnknownTime, kUnknownTime};
    auto move = std::partition_point(rank_.socket_moves.begin(), rank_.socket_moves.end(),
                                     [from](const SocketMove& each) { return each.start < from; });
    for (; move != rank_.socket_moves.end() && move->start < to; ++move) {
      if (!moves_its_data(*move)) continue;
      SocketUse& sum = sums.at(move->sends ? 0 : 1);
      ++sum.calls;
      sum.bytes += move->bytes;
      sum.moving += move->end - move->start;
      if (!known(whole.start)) whole.start = move->start;
      whole.end = std::max(whole.end, move->end);
      if (whole.bytes < move->bytes) whole = {whole.start, whole.end, move->bytes, move->thread};
    }
    if (!in_call && whole.thread != 0 && whole.thread != transfers_.front()->thread) {
      stage.runs_on = "socket helper";
      stage.functions = "persistentSocketThread, ncclSocketProgress, ncclOsSocketProgressOpt";
    }
    stage.detail =
        fmt::format("{} moved {} in {}; {} moved {} in {}.", counted(sums[0].calls, "send"),
                    show_bytes(sums[0].bytes), show_time(sums[0].moving), counted(sums[1].calls, "receive"),
                    show_bytes(sums[1].bytes), show_time(sums[1].moving));
    return timed(
        stage, whole.start, whole.end, whole.thread,
        rank_.socket_moves.empty() ? "Not timed: needs --sockets at level steps." : "None moved its data.");
  }

  const Match& match_;
  const Member& member_;
  const Op& op_;
  const Rank& rank_;
  std::vector<const Transfer*> transfers_;
  Nanos taken_up_ = kUnknownTime;
  Nanos first_step_ = kUnknownTime;
  Nanos last_step_ = kUnknownTime;
};

}  // namespace

void add_path(const Trace& trace, const Match& match, std::size_t place, Explanation& explanation) {
  const Path path(trace, match, place);
  explanation.stages = path.stages();
  explanation.peers = path.peers();
}

void keep_only_kernel_time(Explanation& explanation) {
  for (PathStage& stage : explanation.stages) {
    if (stage.name == kKernel.name && stage.start) continue;
    stage.duration.reset();
    stage.detail = "Not timed: this source has no stages.";
  }
}

}  // namespace collsight
