#include "analysis/matching/links.hpp"

#include <algorithm>
#include <bit>

#include "analysis/matching/spans.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"
#include "trace/all_to_all.hpp"

namespace collsight {
namespace {

constexpr std::size_t kEarlyRounds = 3;
/// Longer than the socket probe sums over, so that every busy link has a sample in each.
constexpr Nanos kSocketSlice = std::chrono::milliseconds{250};

const Transfer* other_end(const Transfer& send, int sender, std::span<const Transfer* const> theirs) {
  const auto found = std::ranges::find_if(theirs, [&](const Transfer* each) {
    return !each->sends && each->peer == sender && each->channel == send.channel;
  });
  return found == theirs.end() ? nullptr : *found;
}

void add_crossings(const Trace& trace, std::span<const Crossing> crossings, const LinkSample& blank,
                   LinkUse& use) {
  struct Busy {
    LinkSample sample;
    Spans sending;
    Spans in_transit;
  };
  std::map<Link, Busy> links;
  for (const Crossing& crossing : crossings) {
    if (crossing.receiver == nullptr) continue;
    const Link link{crossing.sender->rank, crossing.receiver->rank};
    const std::optional<Nanos> error =
        clock_error(trace, *trace.rank(link.sender), *trace.rank(link.receiver));
    Busy& busy = links.try_emplace(link, Busy{blank}).first->second;
    for (const Step& step : crossing.send->steps) {
      if (!known(step.wire) || !known(step.done)) continue;
      ++busy.sample.steps;
      busy.sample.bytes += step.bytes;
      busy.sending.add(step.wire, step.done);
      if (const Step* received = crossing.received(step); received != nullptr && error) {
        busy.in_transit.add(std::max(step.wire + *error, received->wire), received->flush);
        busy.sample.in_transit = Nanos{};
      }
    }
  }
  for (auto& [link, busy] : links) {
    busy.sample.sending = busy.sending.merge().total();
    if (busy.sample.in_transit) busy.sample.in_transit = busy.in_transit.merge().total();
    if (busy.sample.steps > 0) use.samples[link].push_back(busy.sample);
  }
}

void add_socket_moves(const Trace& trace, const Match& match, const LinkSample& blank, LinkUse& use) {
  for (std::size_t at = 0; at < match.ops.size(); ++at) {
    const Rank& rank = *trace.rank(match.comm->members[at].rank);
    std::map<int, LinkSample> by_peer;
    for (const SocketMove& move : moves_between(rank, match.ops[at]->start, match.ops[at]->end)) {
      if (!move.sends || !move.peer) continue;
      LinkSample& sample = by_peer.try_emplace(*move.peer, blank).first->second;
      ++sample.steps;
      sample.bytes += move.bytes;
      sample.sending += move.end - move.start;
    }
    for (const auto& [peer, sample] : by_peer) use.samples[{rank.rank, peer}].push_back(sample);
  }
}

void add_socket_sums(const Trace& trace, LinkUse& use) {
  for (const Rank& rank : trace.ranks) {
    for (const SocketUse& sum : rank.socket_uses) {
      if (sum.call != format::SocketCall::send || !sum.peer || sum.bytes == 0 || sum.first < Nanos{})
        continue;
      use.samples[{rank.rank, *sum.peer}].push_back(
          {.time = sum.first,
           .like = static_cast<std::size_t>(sum.last / kSocketSlice),
           .steps = std::max<std::size_t>(1, sum.calls - sum.would_block),
           .bytes = sum.bytes,
           .sending = sum.moving});
    }
  }
}

}  // namespace

const Step* Crossing::received(const Step& sent) const {
  if (receive == nullptr) return nullptr;
  const auto found = std::ranges::lower_bound(receive->steps, sent.number, {}, &Step::number);
  return found != receive->steps.end() && found->number == sent.number ? &*found : nullptr;
}

std::vector<const Transfer*> transfers_in(const Op& op, const Member& member, const Communicator& comm) {
  std::vector<const Transfer*> all;
  if (member.transfers.empty()) return all;
  for (const Op& part : op.of_messages ? messages_of(op, member, comm.size) : std::span(&op, 1)) {
    for (const Transfer& transfer : member.transfers_of(part)) all.push_back(&transfer);
  }
  return all;
}

std::vector<Crossing> crossings_of(const Match& match) {
  const Communicator& comm = *match.comm;
  std::vector<std::vector<const Transfer*>> transfers(match.ops.size());
  for (std::size_t at = 0; at < match.ops.size(); ++at) {
    if (match.ops[at] != nullptr) transfers[at] = transfers_in(*match.ops[at], comm.members[at], comm);
  }
  std::vector<Crossing> crossings;
  for (std::size_t at = 0; at < match.ops.size(); ++at) {
    for (const Transfer* send : transfers[at]) {
      if (!send->sends) continue;
      Crossing& crossing = crossings.emplace_back(Crossing{&comm.members[at], send, comm.member(send->peer)});
      if (crossing.receiver == nullptr) continue;
      crossing.receive =
          other_end(*send, crossing.sender->comm_rank, transfers[crossing.receiver - comm.members.data()]);
    }
  }
  return crossings;
}

std::vector<Crossing> crossings_of(const MessagePair& pair) {
  const std::vector<const Transfer*> theirs = transfers_in(*pair.receive, *pair.receiver, *pair.comm);
  return transformed(pair.sender->transfers_of(*pair.send), [&](const Transfer& send) {
    return Crossing{pair.sender, &send, pair.receiver, other_end(send, pair.sender->comm_rank, theirs)};
  });
}

std::span<const SocketMove> moves_between(const Rank& rank, Nanos from, Nanos to) {
  const auto first = std::ranges::lower_bound(rank.socket_moves, from, {}, &SocketMove::start);
  return {first, std::ranges::lower_bound(first, rank.socket_moves.end(), to, {}, &SocketMove::start)};
}

LinkUse measure_links(const Trace& trace, const Matches& matches) {
  LinkUse use;
  for (const Communicator& comm : trace.communicators) {
    for (const Member& member : comm.members) use.from_steps |= !member.transfers.empty();
  }
  const auto has_moves = [](const Rank& rank) { return !rank.socket_moves.empty(); };
  if (!use.from_steps && std::ranges::none_of(trace.ranks, has_moves)) {
    use.per_collective = false;
    add_socket_sums(trace, use);
    return use;
  }
  // Communicators of one size are held against each other too: a pair has too few links of its own.
  std::map<Kind, std::size_t> numbers;
  const auto number = [&numbers](Kind kind, const Communicator& comm) {
    kind.comm = static_cast<std::size_t>(comm.size);
    return numbers.try_emplace(kind, numbers.size()).first->second;
  };
  for (const Match* match : matches.steady()) {
    const LinkSample blank{.time = match->last_arrival,
                           .like = number(match->kind, *match->comm),
                           .early = match->earlier_of_kind < kEarlyRounds,
                           .comm = match->comm};
    if (use.from_steps) {
      add_crossings(trace, crossings_of(*match), blank, use);
    } else {
      add_socket_moves(trace, *match, blank, use);
    }
  }
  for (const MessagePair& pair : matches.messages()) {
    if (pair.in_all_to_all || pair.send->seq == 0) continue;
    const Kind kind{.function = Collective::send,
                    .size_class = static_cast<int>(std::bit_width(pair.send->count))};
    add_crossings(trace, crossings_of(pair),
                  {.time = std::max({pair.send->start, pair.receive->start, pair.send->enqueued}),
                   .like = number(kind, *pair.comm),
                   .early = pair.send->seq < kEarlyRounds,
                   .comm = pair.comm},
                  use);
  }
  for (auto& [link, samples] : use.samples) std::ranges::stable_sort(samples, {}, &LinkSample::time);
  return use;
}

std::vector<LinkSummary> summarise_links(const LinkUse& use) {
  std::vector<LinkSummary> summaries;
  for (const auto& [link, samples] : use.samples) {
    LinkSummary& summary = summaries.emplace_back(LinkSummary{link.sender, link.receiver});
    std::vector<Nanos> step_times;
    for (const LinkSample& sample : samples) {
      summary.bytes += sample.bytes;
      summary.steps += sample.steps;
      summary.busy += sample.sending;
      step_times.push_back(sample.sending / static_cast<std::int64_t>(sample.steps));
    }
    summary.median_step = lower_median(std::move(step_times));
  }
  return summaries;
}

}  // namespace collsight
