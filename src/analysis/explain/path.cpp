// The stages that a collective passes inside NCCL, and the records that time each.
#include <algorithm>
#include <map>

#include "analysis/explain/explanation.hpp"
#include "analysis/matching/links.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

using format::MarkKind;
using enum StageNote::Code;

PathStage timed(StageKind kind, Nanos start, Nanos end, std::uint32_t thread, StageNote::Code otherwise) {
  PathStage stage{kind};
  if (thread != 0) stage.thread = thread;
  if (known(start)) stage.start = start;
  if (known(start) && known(end)) {
    stage.duration = std::max(Nanos{}, end - start);
  } else {
    stage.notes = {{otherwise}};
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
      return {with_wait(timed(StageKind::mpi_call, op_.start, op_.end, 0, untimed)), socket_calls()};
    std::vector<PathStage> all = on_caller();
    const StageNote::Code why_no_steps = rank_.level < Level::steps ? needs_steps : no_transfer;
    const std::uint32_t progress = transfers_.empty() ? 0 : transfers_.front()->thread;
    const Mark posted = first_mark(MarkKind::proxy_posted, op_.enqueued);
    all.push_back(timed(StageKind::progress,
                        std::min(known(posted.time) ? posted.time : op_.enqueued, taken_up_), taken_up_,
                        progress, why_no_steps));
    if (known(taken_up_) && known(op_.enqueued)) {
      const Mark woken = first_mark(MarkKind::proxy_woken, op_.enqueued, progress, taken_up_);
      all.back().notes = {{known(woken.time) ? proxy_asleep : proxy_awake}};
    }
    all.push_back(kernel());
    all.push_back(timed(StageKind::steps, first_step_, last_step_, progress, why_no_steps));
    all.push_back(socket_calls());
    const Nanos kernel_end = member_.kernel_end(op_);
    all.push_back(timed(StageKind::completion,
                        known(last_step_) ? std::min(last_step_, kernel_end) : kernel_end, op_.end, 0,
                        why_no_end()));
    return all;
  }

  [[nodiscard]] std::vector<PeerSteps> peers() const {
    std::map<std::pair<bool, int>, std::vector<const Transfer*>> groups;
    for (const Transfer* transfer : transfers_)
      groups[{!transfer->sends, transfer->peer}].push_back(transfer);
    return transformed(groups, [this](const auto& group) { return peer_steps(group.second); });
  }

 private:
  [[nodiscard]] PeerSteps peer_steps(std::span<const Transfer* const> transfers) const {
    const Transfer& first = *transfers.front();
    PeerSteps sum{match_.comm->job_rank(first.peer).value_or(first.peer), first.sends, transfers.size()};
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
    auto mark = std::ranges::lower_bound(rank_.marks, from, {}, &Mark::time);
    for (; known(from) && mark != rank_.marks.end() && mark->time <= until; ++mark) {
      const bool is_own = thread != 0 ? mark->thread == thread : mark->id == op_.id || op_.of_messages;
      if (mark->stage == stage && is_own) return *mark;
    }
    return {.time = kUnknownTime};
  }

  [[nodiscard]] std::vector<PathStage> on_caller() const {
    const Mark task = first_mark(MarkKind::task_queued, op_.called, 0, op_.enqueued);
    const std::uint32_t caller = task.thread;
    const Mark ending = first_mark(MarkKind::group_ending, task.time, caller, op_.enqueued);
    const Mark launching = first_mark(MarkKind::launching, ending.time, caller, op_.enqueued);
    const Mark launched = first_mark(MarkKind::launched, launching.time, caller);
    const Mark posted = first_mark(MarkKind::proxy_posted, op_.enqueued);
    const StageNote::Code why_not = (op_.flags & format::kFromGraph) != 0 ? from_graph
                                    : rank_.level < Level::steps          ? needs_steps
                                                                          : needs_newer_nccl;
    std::vector<PathStage> all{timed(StageKind::api_call, op_.called, task.time, caller, why_not),
                               timed(StageKind::task_queue, task.time, ending.time, caller, why_not),
                               timed(StageKind::group_end, ending.time, launching.time, caller, why_not),
                               timed(StageKind::plan, ending.time, launching.time, caller, why_not),
                               timed(StageKind::launch, launching.time, launched.time, caller, why_not),
                               timed(StageKind::post, op_.enqueued, posted.time, posted.thread, needs_steps)};
    all[3].shares_time = all[3].duration.has_value();
    if (posted.thread != 0 && posted.thread != caller && (caller != 0 || !known(op_.called)))
      all.back().kind = StageKind::post_in_callback;
    return all;
  }

  [[nodiscard]] StageNote::Code why_no_end() const { return known(op_.start) ? never_ended : needs_kernels; }

  [[nodiscard]] PathStage with_wait(PathStage stage) const {
    if (!match_.timed) return stage;
    const Nanos wait = std::min(match_.last_arrival, op_.end) - op_.start;
    const bool all_recorded = std::ssize(match_.comm->members) >= match_.comm->size;
    stage.notes.push_back(wait > Nanos{} ? StageNote{waited, wait, match_.comm->members[match_.last].rank}
                                         : StageNote{all_recorded ? arrived_last : ranks_missing});
    return stage;
  }

  [[nodiscard]] PathStage kernel() const {
    PathStage stage = timed(StageKind::kernel, op_.start, member_.kernel_end(op_), 0, why_no_end());
    if (stage.duration && op_.start > op_.enqueued) stage.notes = {{queued, op_.start - op_.enqueued}};
    return with_wait(stage);
  }

  [[nodiscard]] bool moves_its_data(const SocketMove& move) const {
    const auto is_helper = [&move](const Thread& thread) {
      return thread.id == move.thread && thread.role == "socket_helper";
    };
    return rank_.library == "mpi" || move.thread == transfers_.front()->thread ||
           std::ranges::any_of(rank_.threads, is_helper);
  }

  [[nodiscard]] PathStage socket_calls() const {
    const bool in_call = rank_.library == "mpi";
    const Nanos from = in_call ? op_.start : first_step_;
    const Nanos to = in_call ? op_.end : last_step_;
    StageNote use{socket_use};
    SocketMove whole{kUnknownTime, kUnknownTime};
    for (const SocketMove& move : moves_between(rank_, from, to)) {
      if (!moves_its_data(move)) continue;
      SocketUse& sum = move.sends ? use.sent : use.received;
      ++sum.calls;
      sum.bytes += move.bytes;
      sum.moving += move.end - move.start;
      if (!known(whole.start)) whole.start = move.start;
      whole.end = std::max(whole.end, move.end);
      if (whole.bytes < move.bytes) whole = {whole.start, whole.end, move.bytes, move.thread};
    }
    const bool on_helper = !in_call && whole.thread != 0 && whole.thread != transfers_.front()->thread;
    const StageKind in_nccl = on_helper ? StageKind::helper_sockets : StageKind::sockets;
    PathStage stage = timed(in_call ? StageKind::mpi_sockets : in_nccl, whole.start, whole.end, whole.thread,
                            rank_.socket_moves.empty() ? needs_sockets : no_socket_call);
    if (stage.duration) stage.notes = {use};
    return stage;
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

}  // namespace collsight
