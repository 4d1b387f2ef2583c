#include "analysis/matching/rank_ops.hpp"

#include <algorithm>
#include <utility>

#include "trace/all_to_all.hpp"

namespace collsight {
namespace {

/// A profile may have only the kernel.
Nanos queue_time(const Op& op) { return known(op.enqueued) ? op.enqueued : op.start; }

bool is_recorded_whole(const Communicator& comm) { return std::ssize(comm.members) == comm.size; }

/// Lost ops show as a jump in the numbers.
void add_holes(const Member& member, Nanos last_drop, std::vector<RankOp>& ops) {
  const auto add_hole = [&](const Op& before, const Op& after) {
    if (before.enqueued < last_drop)
      ops.push_back(
          {.queued = before.enqueued + Nanos{1}, .open_until = std::min(after.enqueued, last_drop)});
  };
  for (std::size_t at = 1; at < member.collectives.size(); ++at) {
    const Op& before = member.collectives[at - 1];
    const Op& after = member.collectives[at];
    if (after.order > before.order + (before.of_messages ? 0 : 1)) add_hole(before, after);
  }
  std::map<std::pair<int, Collective>, const Op*> previous;
  for (const Op& op : member.messages) {
    if ((op.flags & format::kUnnumbered) != 0) continue;
    const Op* before = std::exchange(previous[{op.peer, op.function}], &op);
    if (before != nullptr && op.seq > before->seq + 1) add_hole(*before, op);
  }
}

}  // namespace

RankOps::RankOps(const Trace& trace, const Matches& matches) : trace_(trace), places_(trace.ranks.size()) {
  for (const Communicator& comm : trace.communicators) {
    const std::size_t index = rounds_.size();
    Rounds& rounds = rounds_.emplace_back();
    rounds.matches = std::ranges::equal_range(matches.all(), &comm, {}, &Match::comm);
    if (!std::ranges::all_of(rounds.matches, &Match::timed)) {
      for (const Match& match : rounds.matches)
        rounds.calls.push_back(match.timed ? LastCalls{} : last_calls_of(match));
    }
    for (std::size_t at = 0; at < comm.members.size(); ++at) {
      const Member& member = comm.members[at];
      places_[trace.index_of(member.rank)].push_back({index, at});
      if (!member.messages.empty()) pairs_[&member].resize(member.messages.size());
    }
  }
  for (const MessagePair& pair : matches.messages()) {
    pairs_[pair.sender][pair.send - pair.sender->messages.data()] = &pair;
    pairs_[pair.receiver][pair.receive - pair.receiver->messages.data()] = &pair;
  }
}

RankOps::LastCalls RankOps::last_calls_of(const Match& match) {
  LastCalls calls;
  bool all_there = is_recorded_whole(*match.comm);
  for (const Op* op : match.ops) {
    const Nanos time = op != nullptr ? call_time(*op) : kUnknownTime;
    all_there &= known(time);
    calls = {std::max(calls.last, time), std::max(calls.second, std::min(calls.last, time))};
  }
  return {calls.last, all_there ? calls.second : kUnknownTime};
}

void RankOps::add_collectives(Place place, std::vector<RankOp>& ops) const {
  const Communicator& comm = trace_.communicators[place.comm];
  const Rounds& rounds = rounds_[place.comm];
  for (std::size_t at = 0; at < rounds.matches.size(); ++at) {
    const Match& match = rounds.matches[at];
    const Op* op = match.ops[place.member];
    if (op == nullptr) continue;
    RankOp& added =
        ops.emplace_back(RankOp{queue_time(*op), op, &comm, comm.members[place.member].kernel_end(*op)});
    if (match.timed) {
      // An early end is bounded by the other ranks' ends, so by none that has no recording.
      added.judged = (op->flags & kEndsEarly) == 0 || is_recorded_whole(comm);
      continue;
    }
    const auto [last, second] = rounds.calls[at];
    if (synchronises(op->function)) added.open_until = last;
    if (known(second) && call_time(*op) == last) added.call_lag = last - second;
  }
}

void RankOps::add_messages(Place place, std::vector<RankOp>& ops) const {
  const Communicator& comm = trace_.communicators[place.comm];
  const Member& member = comm.members[place.member];
  if (member.messages.empty()) return;
  const std::vector<bool> folded = in_all_to_alls(member, comm.size);
  const std::vector<const MessagePair*>& pairs = pairs_.at(&member);
  for (std::size_t at = 0; at < member.messages.size(); ++at) {
    const Op& op = member.messages[at];
    const bool is_message = is_send_or_recv(op.function);
    if (folded[at] || op.is_batch() || (is_message && op.peer == member.comm_rank)) continue;
    RankOp& added = ops.emplace_back(RankOp{queue_time(op), &op, &comm, member.kernel_end(op)});
    if (const MessagePair* pair = pairs[at]) {
      added.judged = pair->send->timed() && pair->receive->timed();
      if (&op == pair->receive) added.open_until = call_time(*pair->send);
    }
  }
}

std::vector<RankOp> RankOps::of(std::size_t rank) const {
  std::vector<RankOp> ops;
  const Nanos last_drop = trace_.ranks[rank].last_drop;
  for (const Place place : places_[rank]) {
    add_collectives(place, ops);
    add_messages(place, ops);
    if (known(last_drop)) add_holes(trace_.communicators[place.comm].members[place.member], last_drop, ops);
  }
  std::erase_if(ops, [](const RankOp& each) { return !known(each.queued); });
  if (!std::ranges::is_sorted(ops, {}, &RankOp::queued)) std::ranges::stable_sort(ops, {}, &RankOp::queued);
  return ops;
}

bool RankOps::is_plain(std::size_t rank) const {
  return !known(trace_.ranks[rank].last_drop) && std::ranges::all_of(places_[rank], [this](Place place) {
    const Communicator& comm = trace_.communicators[place.comm];
    return rounds_[place.comm].calls.empty() && is_recorded_whole(comm) &&
           comm.members[place.member].messages.empty();
  });
}

}  // namespace collsight
