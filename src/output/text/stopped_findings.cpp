// The words of findings on why a job hung or ended.
#include <algorithm>
#include <csignal>

#include "launch/child.hpp"
#include "output/text/findings.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

void add_last_call(const AwaitedRank& awaited, FindingText& text) {
  constexpr std::array kStates{"", ", which its GPU never began", ", which began", ", which finished"};
  if (awaited.last_call && awaited.called_at) {
    text.add("Its last call, at {}, was {}{}.", show_time(*awaited.called_at), show_place(*awaited.last_call),
             kStates.at(static_cast<std::size_t>(awaited.call_state)));
  } else {
    text.add("It never enqueued a collective.");
  }
  if (awaited.has_gaps) text.add("Its recording has gaps, so it may have got further.");
}

/// Gives the advice.
const char* add_fate(const AwaitedRank& awaited, FindingText& text) {
  if (awaited.last_seen) add_last_call(awaited, text);
  if (awaited.written_bytes)
    text.add("While the others waited it wrote {}, as for a checkpoint.", show_bytes(*awaited.written_bytes));
  const std::string last_seen = show_time(awaited.last_seen.value_or(Nanos{}));
  switch (awaited.fate) {
    case Fate::no_recording:
      text.add("It left no recording, so it is named by elimination: every recorded rank is waiting.");
      return "See whether it ever started, and in its log and its host's whether it died. If it records to a "
             "local disk, copy its files here.";
    case Fate::no_dump:
      text.add("It is named by elimination: every rank of that call with a dump has arrived.");
      return "See in its log and its host's whether it died. If it dumped to a local disk, copy the file "
             "here.";
    case Fate::exited:
    case Fate::destroyed_communicators:
      text.add("It {} at {}.", awaited.fate == Fate::exited ? "exited" : "destroyed its communicators",
               last_seen);
      return "Look in its log for an exception, and for a loop that ends sooner on it, as with uneven data.";
    case Fate::killed:
      text.add("Its last sign of life was at {}: it was killed or stopped.", last_seen);
      return "Look in its log and its host's dmesg for a crash, the out-of-memory killer or an Xid error.";
    case Fate::alive:
      text.add("Its process {} was still alive at {}.", awaited.pid.value_or(0), last_seen);
      if (awaited.is_busy) text.add("It was working on its CPU, as in an evaluation.");
      if (awaited.written_bytes) return "Raise the process group's time-out, or save in the background.";
      return "Take its stack with py-spy or gdb. Look for a skipped call, a blocked data loader or a kernel "
             "that never ends.";
    case Fate::overtaken:
      text.add("It still stands in {}, which others have finished: its GPU or its watchdog stopped.",
               show_place(awaited.last_call.value_or(CallPlace{})));
      return "Look in its log and its host's dmesg for a CUDA or Xid error.";
    case Fate::silent:
      text.add("It reports no time-out, and a rank that waits does: the others are its victims.");
      return "Look at what it did last, in its own output and its host's dmesg: a blocked data loader, a "
             "long "
             "checkpoint or evaluation, a loop that ends sooner on it, or a branch that skipped the call.";
    case Fate::outside_collectives:
      break;
  }
  text.add("It has no unfinished call, so it stopped outside the collectives.");
  return "Look in its log for an exception, and take its stack with py-spy: a blocked data loader, a held "
         "lock, or a branch that skipped the call.";
}

void add_absent_rank(const Finding& finding, const Hang& hang, FindingText& text) {
  const char* where = hang.waiter.call.operation.empty() ? " in communicator set-up" : "";
  if (const std::optional<AwaitedRank>& awaited = hang.awaited) {
    text.summary = fmt::format("The job hangs{}: the others wait for {}{}.", where, show_accused(finding),
                               awaited->fate == Fate::no_dump ? ", which left no dump" : "");
    if (awaited->never_enqueued) {
      text.add("{} never enqueued it{}.", capitalised(show_accused(finding)),
               awaited->last_seq ? fmt::format(": its last there is #{}", *awaited->last_seq) : "");
    }
    text.advice = add_fate(*awaited, text);
  } else if (hang.from_dumps) {
    text.summary = "The job hangs, but too few ranks' dumps are here to tell whom it waits for.";
    text.advice = "Copy every rank's dump into one folder.";
  } else if (!hang.logged) {
    text.summary = fmt::format("The job hangs{}: the others wait for a rank that cannot be named.", where);
    text.add(
        "The ranks that they miss left no recording, lost their last events, or are the unknown peers of a "
        "replayed send or receive. They may be waiting too.");
    text.advice =
        "If hosts record to their own disks, copy the files together. If events were dropped, record where "
        "there is more room. Otherwise see in the logs which ranks never started.";
  }
}

void add_stuck_step(const StuckStep& step, FindingText& text) {
  const std::string since = show_time(step.since.value_or(Nanos{}));
  text.advice = "Take its stacks, and check its GPU with nvidia-smi and dmesg.";
  if (step.on_the_wire()) {
    text.add("On channel {}, step {} to rank {} went on the wire at {} and never {}.", step.channel,
             step.number, step.receiver, since,
             step.fault == StepFault::never_arrived ? "arrived" : "finished sending");
    text.advice = "Check the link between the two, and both hosts' dmesg and port counters.";
  } else if (step.fault == StepFault::never_received) {
    text.add("Its proxy thread never began to receive from rank {} on channel {}.", step.sender,
             step.channel);
  } else {
    text.add("On channel {}, step {} from rank {} arrived at {}, and its GPU never took it.", step.channel,
             step.number, step.sender, since);
  }
}

void add_all_arrived(const Finding& finding, const Hang& hang, FindingText& text) {
  text.summary = "The job hangs although every rank arrived.";
  if (hang.stuck_step) {
    text.summary = fmt::format("The job hangs although every rank arrived: progress stopped at {}.",
                               show_accused(finding));
    add_stuck_step(*hang.stuck_step, text);
  } else if (hang.waiter.call.operation.empty()) {
    text.summary = "The job hangs in communicator set-up, although every rank has begun it.";
    text.advice =
        "Check that the hosts reach each other on NCCL_SOCKET_IFNAME; NCCL_DEBUG=INFO shows the addresses "
        "tried.";
  } else if (hang.untimed) {
    text.summary = "The job hangs in or near a call that every rank has made, and that was not timed.";
    text.advice =
        "Check the GPUs and the network. Level kernels times every call, and shows whose GPU is behind.";
  } else if (hang.from_dumps) {
    text.advice =
        "Check the network and the GPUs, and NCCL's warnings. collsight record --level steps shows the link "
        "on which progress stops.";
  } else {
    text.advice = hang.steps_recorded
                      ? "No network step is stuck, so check the GPUs and NVLink with nvidia-smi and dmesg."
                      : "Record at level steps to see the channel, peer and step at which progress stops.";
  }
}

void add_cycle(const std::vector<RankWait>& cycle, FindingText& text) {
  constexpr std::size_t kMostLinksShown = 8;
  std::vector<int> ranks;
  std::ranges::transform(cycle, std::back_inserter(ranks), &RankWait::rank);
  text.summary = fmt::format("The job hangs in a cycle: {} wait for each other.", show_ranks(ranks));
  for (const RankWait& wait : some(cycle, kMostLinksShown)) {
    text.add("Rank {} {} for rank {} in {}.", wait.rank,
             wait.length ? "has waited " + show_time(*wait.length) : "waits", wait.awaited.front(),
             show_place(wait.call));
  }
  text.advice = "Make every rank issue its collectives on these communicators in the same order.";
}

/// ", from 1.2 s on (2026-03-14 03:02:41 UTC)", as far as that is known.
std::string show_beginning(const Hang& hang) {
  const RankWait& waiter = hang.waiter;
  if (hang.logged) return hang.logged->line.time ? ", until " + show_log_time(*hang.logged->line.time) : "";
  const std::string clock = hang.since_unix_ns ? show_utc(*hang.since_unix_ns) : "";
  if (!waiter.length) return clock.empty() ? "" : ", from " + clock + " on";
  return fmt::format(", from {} on{}", show_time(waiter.since), clock.empty() ? "" : " (" + clock + ")");
}

std::string show_signature(const Signature& call) {
  if (call.count == 0 && call.type == DataType::unknown) return std::string(name(call.function));
  return fmt::format("{} of {} {}{}", name(call.function), call.count,
                     call.type == DataType::unknown ? "elements" : name(call.type),
                     call.root ? fmt::format(" with root {}", *call.root) : "");
}

const char* difference(const Signature& a, const Signature& b) {
  if (a.function != b.function) return "function";
  if (a.type != b.type) return "data type";
  return a.count != b.count ? "count" : "root";
}

FindingText describe_ending(const RankFailure& failure) {
  const bool one = failure.ranks.size() == 1 || failure.kind == FailureKind::failed;
  const std::string who =
      capitalised(one ? show_rank(failure.ranks.front(), failure.first_host) : show_ranks(failure.ranks));
  const std::string how = failure.exit ? launch::show_exit(*failure.exit) : failure.error;
  const std::string still = show_time(failure.still);
  switch (failure.kind) {
    case FailureKind::died:
      return {.summary = fmt::format("{} died: {} process {}.", who, one ? "its" : "their", how),
              .advice = failure.exit == Exit{.signal = SIGKILL}
                            ? "If nobody killed it, look in dmesg for the kernel's out-of-memory killer. "
                            : ""};
    case FailureKind::failed:
      return {fmt::format("{} failed: {}.", who, failure.error)};
    case FailureKind::vanished:
      return {who + " died without a word."};
    case FailureKind::launcher_ended:
      return {fmt::format("mpirun {} and named no rank.", how)};
    case FailureKind::frozen:
      return {fmt::format("{} froze: no rank has moved for {}.", who, still),
              {"None of the process's threads runs: it is stopped, stuck in the kernel or gone."}};
    case FailureKind::never_started:
      return {fmt::format("{} did not start within {}, or cannot write to this run's folder.", who, still)};
    case FailureKind::behind:
      return {fmt::format("{} hangs: the others have waited {} for it.", who, still),
              {"It is alive, and has not made a call that all the others have made."}};
    case FailureKind::none_behind:
      break;
  }
  if (!failure.out_of_sight.empty())
    return {fmt::format("The ranks hang: none here has moved for {}.", still)};
  return {.summary = fmt::format("The ranks hang: none has moved for {}, and no one rank is behind.", still),
          .advice = "Look at the network between them, with NCCL_DEBUG=INFO under NCCL. "};
}

}  // namespace

FindingText describe(const Finding& finding, const Hang& hang) {
  FindingText text;
  const RankWait& waiter = hang.waiter;
  if (hang.shape == HangShape::cycle) {
    add_cycle(hang.cycle, text);
  } else {
    text.add("Waiting in {}{}{}: {}.", show_place(waiter.call),
             waiter.length ? " for " + show_time(*waiter.length) : "", show_beginning(hang),
             hang.waiting.empty() ? "ranks that the log does not number" : show_ranks(hang.waiting));
  }
  if (!waiter.caller.empty()) text.add("Rank {} called it at {}.", waiter.rank, waiter.caller);
  if (!hang.elsewhere.empty())
    text.add("Waiting{} in other calls: {}.", finding.ranks.empty() ? "" : " for it",
             show_ranks(hang.elsewhere));
  if (hang.shape == HangShape::absent_rank) add_absent_rank(finding, hang, text);
  if (hang.shape == HangShape::all_arrived) add_all_arrived(finding, hang, text);
  if (!hang.behind.empty()) text.add("Stuck behind those, in other groups: {}.", show_ranks(hang.behind));
  if (hang.logged) add_logged_wait(finding, hang, text);
  if (hang.may_go_on) {
    text.add("The job still runs. If rank 0 only waits for a long task of another process, it will go on.");
  } else if (hang.may_be_pause) {
    text.add("The job was ended that soon, so this may have been only a long pause.");
  }
  return text;
}

FindingText describe(const Finding& finding, const Standstill& still) {
  FindingText text{
      fmt::format("The job stood still on all ranks for {}, and never went on.", show_time(still.length))};
  text.add("Its last call, {}, ended at {}. No rank waits in a call, so none can be named.",
           show_call(still.last_call), show_time(finding.since.value_or(Nanos{})));
  text.add("Before that came {} of {} (median); the longest took {}.", counted(still.iterations, "iteration"),
           show_time(still.usual_iteration), show_time(still.longest_iteration));
  text.advice =
      "Look at what all ranks wait for outside NCCL: storage, a checkpoint, a data server. A job that had "
      "finished "
      "its loop, and then left without destroying its process group, looks the same.";
  return text;
}

FindingText describe(const Finding& finding, const CallMismatch& mismatch) {
  constexpr std::size_t kMostSides = 4;
  const std::span<const CallSide> sides = mismatch.sides;
  FindingText text{
      .summary = fmt::format(
          "{} called a collective with another {} than {}.",
          capitalised(finding.ranks.empty() ? show_ranks(sides.back().ranks) : show_accused(finding)),
          difference(sides.back().call, sides.front().call), show_ranks(sides.front().ranks)),
      .advice =
          "Look for a branch or a tensor shape that depends on the rank or its data, or for a "
          "call that it skipped just before."};
  if (mismatch.line) {
    text.add("It is call {} ({}). {}", mismatch.order, mismatch.comm_name, show_quoted(*mismatch.line));
  } else {
    text.add("It is call {} on {}, at {}.", mismatch.order,
             show_communicator(finding.comm.value_or(0), mismatch.comm_name),
             show_time(finding.since.value_or(Nanos{})));
  }
  for (const CallSide& side : sides.last(std::min(kMostSides, sides.size())))
    text.add("{}: {}.", capitalised(show_ranks(side.ranks)), show_signature(side.call));
  if (mismatch.even) text.add("The sides are even, so either may be the wrong one.");
  if (mismatch.completed) text.add("It completed with no error, so the job went on with wrong data.");
  if (mismatch.later_calls > 0) text.add("Later calls that differ too: {}.", mismatch.later_calls);
  return text;
}

FindingText describe(const Finding& finding, const MessageMismatch& mismatch) {
  return {
      fmt::format("{} sent another size than {} expected.", capitalised(show_accused(finding)),
                  show_rank(finding.peer.value_or(-1), mismatch.peer_host)),
      {fmt::format("On {}, {} met {}.", show_communicator(finding.comm.value_or(0), mismatch.send.comm_name),
                   show_call(mismatch.send), show_call(mismatch.receive))},
      "Check that both ranks compute the same shapes, and post their sends and receives in the same order."};
}

FindingText describe(const Finding& finding, const RankFailure& failure) {
  FindingText text = describe_ending(failure);
  if (!failure.out_of_sight.empty()) {
    text.add("The cause may lie with those that write to other hosts' disks: ranks {}.",
             show_ranges(failure.out_of_sight));
    text.advice =
        "Copy the hosts' recording folders together and run collsight why, or give -o a folder that all "
        "hosts share. ";
  } else if (failure.kind == FailureKind::failed && failure.ranks.size() > 1) {
    text.add("It was the first of {} to fail.", show_ranks(failure.ranks));
  }
  if (failure.reached)
    text.add("{}.", failure.reached->empty() ? "The ranks were still connecting"
                                             : "The run had reached " + *failure.reached);
  if (finding.cause == Cause::hang) text.advice += "If the machine is only slow, raise --timeout. ";
  if (!failure.log.empty()) text.advice += fmt::format("The output is in {}.", failure.log);
  text.advice = std::string(trimmed(text.advice));
  return text;
}

FindingText describe(const Finding& finding, const BenchmarkFailure& failure) {
  FindingText text{
      .summary = fmt::format("The benchmark {}{}.",
                             finding.cause == Cause::hang ? "timed out" : "stopped with an error",
                             finding.host.empty() ? "" : " on " + finding.host),
      .advice = "Run it with NCCL_DEBUG=INFO: NCCL's first warning gives the cause."};
  text.add("The run at {} says: {}", failure.place, failure.line);
  if (failure.later_runs > 0) text.add("Later runs that failed too: {}.", failure.later_runs);
  if (failure.sets.size() < 2) return text;
  text.summary =
      fmt::format("Runs failed on {} sets of hosts, and no host explains that.", failure.sets.size());
  for (const OddSet& set : some(failure.sets, 5))
    text.add("{}: {} of {} failed.", show_some({set.hosts.begin(), set.hosts.end()}), set.odd_runs,
             counted(set.runs, "run"));
  text.advice = "Where the same hosts fail each time, check the route between them. " + text.advice;
  return text;
}

}  // namespace collsight
