#include "analysis/matching/matches.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/matching/weights.hpp"
#include "base/transformed.hpp"
#include "trace/all_to_all.hpp"

namespace collsight {
namespace {

/// How much sooner than the last arrival another rank may seem to leave, through noise in the times.
constexpr Nanos kCausalSlack = std::chrono::milliseconds{1};

Kind kind_of(const Op& op, const Communicator& comm, std::size_t index) {
  const Bytes size = size_of(op, comm).value_or(op.count);
  return {index, op.function, op.algorithm, op.protocol,
          static_cast<int>(4 * std::log2(static_cast<double>(size) + 1))};
}

void add_times(Match& match, Nanos slack) {
  Nanos first_end = Nanos::max();
  match.last_arrival = match.end = kUnknownTime;
  for (std::size_t at = 0; at < match.ops.size(); ++at) {
    const Op* op = match.ops[at];
    if (op == nullptr || !op->timed() || op->function != match.any->function) return;
    if (op->start > match.last_arrival) match.last = at;
    match.last_arrival = std::max(match.last_arrival, op->start);
    match.end = std::max(match.end, match.comm->members[at].kernel_end(*op));
    if ((op->flags & kEndsEarly) == 0) first_end = std::min(first_end, op->end);
  }
  match.timed = !match.binds() || first_end >= match.last_arrival - slack;
}

/// The longest there is if it has no timed collective.
Nanos mean_time_in_collectives(const Member& member) {
  Nanos total{};
  std::int64_t count = 0;
  for (const Op& op : member.collectives) {
    total += op.timed() ? member.kernel_end(op) - op.start : Nanos{};
    count += op.timed() ? 1 : 0;
  }
  return count == 0 ? Nanos::max() : total / count;
}

std::size_t count_rounds(const Communicator& comm) {
  std::size_t most = 0;
  for (const Member& member : comm.members) most = std::max(most, member.collectives.size());
  return most;
}

}  // namespace

void Matches::add_collectives(const Trace& trace, std::size_t index) {
  const Communicator& comm = trace.communicators[index];
  Nanos slack = kCausalSlack;
  for (const Member& member : comm.members) {
    slack = std::max(slack, 2 * trace.clocks[trace.rank(member.rank)->clock].error.value_or(Nanos{}));
  }
  const std::vector<Nanos> means = transformed(comm.members, mean_time_in_collectives);
  const auto least = static_cast<std::size_t>(std::ranges::min_element(means) - means.begin());
  std::map<Kind, std::size_t> seen;
  for_each_round(comm, [&](Round round) {
    ops_.insert(ops_.end(), round.begin(), round.end());
    const Op* any = *std::ranges::find_if(round, [](const Op* op) { return op != nullptr; });
    Match& match = all_.emplace_back(Match{&comm, round, any, kind_of(*any, comm, index)});
    match.stands_for = sample_;
    match.earlier_of_kind = seen[match.kind]++;
    add_times(match, slack);
    if (match.timed) match.own_time = comm.members[least].kernel_end(*round[least]) - round[least]->start;
  });
}

void Matches::add_messages(const Communicator& comm) {
  // By sender, receiver and order.
  std::map<std::tuple<int, int, std::uint32_t>, MessagePair> pairs;
  for (const Member& member : comm.members) {
    const std::vector<bool> folded = in_all_to_alls(member, comm.size);
    for (const Op& op : member.messages) {
      if (op.peer == member.comm_rank || (op.flags & format::kUnnumbered) != 0) continue;
      if (op.function == Collective::send) {
        MessagePair& pair = pairs[{member.comm_rank, op.peer, op.seq}];
        pair = {&comm, &member,      comm.member(op.peer),
                &op,   pair.receive, folded[&op - member.messages.data()]};
      }
      if (op.function == Collective::recv) pairs[{op.peer, member.comm_rank, op.seq}].receive = &op;
    }
  }
  for (const auto& [key, pair] : pairs) {
    if (pair.send != nullptr && pair.receive != nullptr) messages_.push_back(pair);
  }
}

Matches::Matches(const Trace& trace) {
  for (const Rank& rank : trace.ranks) sample_ = std::max(sample_, rank.sample);
  std::size_t expected = 0;
  for (const Communicator& comm : trace.communicators) expected += count_rounds(comm) * comm.members.size();
  ops_.reserve(expected + expected / 16);
  for (std::size_t index = 0; index < trace.communicators.size(); ++index) {
    add_collectives(trace, index);
    add_messages(trace.communicators[index]);
  }

  Nanos first = Nanos::max();
  Nanos last = kUnknownTime;
  std::span<const Op* const> left = ops_;
  for (Match& match : all_) {
    match.ops = left.first(match.comm->members.size());
    left = left.subspan(match.ops.size());
    if (!match.steady()) continue;
    steady_.push_back(&match);
    first = std::min({first, match.ops.front()->start, match.ops.back()->start});
    last = std::max(last, match.end);
  }
  for (const MessagePair& pair : messages_) {
    if (pair.receive->seq == 0 || !pair.receive->timed()) continue;
    first = std::min(first, pair.receive->start);
    last = std::max(last, pair.receive->end);
  }
  if (known(last)) {
    steady_from_ = first;
    steady_time_ = last - first;
  }
  if (sample_ == 1) weigh(all_);
  std::ranges::stable_sort(steady_, {}, &Match::last_arrival);
}

bool numbered_alike(const Communicator& comm) {
  const auto has_replay = [&comm](std::vector<Op> Member::*list, std::uint8_t numbering) {
    return std::ranges::any_of(comm.members, [&](const Member& member) {
      return std::ranges::any_of(member.*list, [&](const Op& op) {
        return (op.flags & (format::kFromGraph | format::kUnnumbered | format::kCountsReplays)) ==
               (format::kFromGraph | numbering);
      });
    });
  };
  return !has_replay(&Member::messages, format::kUnnumbered) || !has_replay(&Member::collectives, 0);
}

}  // namespace collsight
