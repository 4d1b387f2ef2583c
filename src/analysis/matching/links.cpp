#include "analysis/matching/links.hpp"

#include <algorithm>
#include <bit>

#include "analysis/matching/carriers.hpp"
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

/// What one link did in one collective.
struct LinkActivity {
  LinkSample sample;
  Spans sending;
  Spans before_receiver;
  Spans in_transit;
  std::map<int, Nanos> by_carrier;

  /// libfabric posts a send before the receiver is ready, and it then stays on the wire until that is. So a
  /// step counts for no longer than the receiver waited for it, which takes no common clock.
  void add_step(const Step& step, const Crossing& crossing, int carrier, std::optional<Nanos> clock_error) {
    ++sample.steps;
    sample.bytes += step.bytes;
    Nanos begin = step.wire;
    const Step* received = crossing.received(step);
    if (received != nullptr && known(received->wire) && received->flush > received->wire) {
      begin = std::max(begin, step.done - (received->flush - received->wire));
      if (known(crossing.receiver_start) && crossing.receiver_start < received->flush)
        before_receiver.add(begin, std::max(begin, step.done - (received->flush - crossing.receiver_start)));
    }
    sending.add(begin, step.done);
    by_carrier[carrier] += step.done - begin;
    if (received == nullptr || !clock_error) return;
    in_transit.add(std::max(step.wire + *clock_error, received->wire), received->flush);
    sample.in_transit = Nanos{};
  }

  [[nodiscard]] int slowest_carrier() const {
    return std::ranges::max_element(by_carrier, {}, [](const auto& each) { return each.second; })->first;
  }
};

void add_crossings(const Trace& trace, const Carriers& carriers, std::span<const Crossing> crossings,
                   const LinkSample& blank, LinkUse& use) {
  std::map<Link, LinkActivity> links;
  std::map<int, Bytes> sent;  // Through each rank's card.
  std::map<int, Bytes> received;
  for (const Crossing& crossing : crossings) {
    if (crossing.receiver == nullptr) continue;
    const Link link{crossing.sender->rank, crossing.receiver->rank};
    const Rank& sender = *trace.rank(link.sender);
    const std::optional<Nanos> error = clock_error(trace, sender, *trace.rank(link.receiver));
    const int carrier = carriers.of(sender, *crossing.send);
    LinkActivity& activity = links.try_emplace(link, LinkActivity{blank}).first->second;
    const Bytes before = activity.sample.bytes;
    for (const Step& step : crossing.send->steps) {
      if (known(step.wire) && known(step.done)) activity.add_step(step, crossing, carrier, error);
    }
    sent[carrier] += activity.sample.bytes - before;
    received[link.receiver] += activity.sample.bytes - before;
  }
  for (auto& [link, activity] : links) {
    LinkSample& sample = activity.sample;
    if (sample.steps == 0) continue;
    sample.sending = activity.sending.merge().total();
    sample.before_receiver = activity.before_receiver.merge().total();
    if (sample.in_transit) sample.in_transit = activity.in_transit.merge().total();
    const int carrier = activity.slowest_carrier();
    if (carrier != link.sender) sample.carrier = carrier;
    if (sample.bytes > 0) {
      sample.card_load = static_cast<double>(std::max(sent[carrier], received[link.receiver])) /
                         static_cast<double>(sample.bytes);
    }
    use.samples[link].push_back(sample);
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
      const auto theirs = static_cast<std::size_t>(crossing.receiver - comm.members.data());
      crossing.receive = other_end(*send, crossing.sender->comm_rank, transfers[theirs]);
      if (match.ops[theirs] != nullptr) crossing.receiver_start = match.ops[theirs]->start;
    }
  }
  return crossings;
}

std::vector<Crossing> crossings_of(const MessagePair& pair) {
  const std::vector<const Transfer*> theirs = transfers_in(*pair.receive, *pair.receiver, *pair.comm);
  return transformed(pair.sender->transfers_of(*pair.send), [&](const Transfer& send) {
    return Crossing{pair.sender, &send, pair.receiver, other_end(send, pair.sender->comm_rank, theirs),
                    pair.receive->start};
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
  const Carriers carriers(trace);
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
      add_crossings(trace, carriers, crossings_of(*match), blank, use);
    } else {
      add_socket_moves(trace, *match, blank, use);
    }
  }
  for (const MessagePair& pair : matches.messages()) {
    if (pair.in_all_to_all || pair.send->seq == 0) continue;
    const Kind kind{.function = Collective::send,
                    .size_class = static_cast<int>(std::bit_width(pair.send->count))};
    add_crossings(trace, carriers, crossings_of(pair),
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
