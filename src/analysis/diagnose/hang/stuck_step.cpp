#include "analysis/diagnose/hang/stalls.hpp"

#include <algorithm>

#include "analysis/matching/links.hpp"

namespace collsight {
namespace {

std::vector<Crossing> crossings_in(const Stall& stall) {
  if (stall.match != nullptr) return crossings_of(*stall.match);
  const Communicator& comm = *stall.comm;
  const Member* peer = comm.member(stall.op->peer);
  const auto own = std::ranges::find(comm.members, stall.rank, &Member::rank);
  const bool is_message = is_send_or_recv(stall.op->function);
  if (peer == nullptr || !is_message) return {};
  const auto theirs = std::find_if(peer->messages.rbegin(), peer->messages.rend(), [&](const Op& op) {
    return op.peer == own->comm_rank && op.seq == stall.op->seq && op.function != stall.op->function;
  });
  if (theirs == peer->messages.rend()) return {};
  return crossings_of(stall.op->function == Collective::send
                          ? MessagePair{&comm, &*own, peer, stall.op, &*theirs}
                          : MessagePair{&comm, peer, &*own, &*theirs, stall.op});
}

/// The earliest step that was put on the wire and never arrived. One that never left is the stronger sign: a
/// proxy that is stuck sending takes nothing in either.
std::optional<StuckStep> lost_on_the_wire(std::span<const Crossing> crossings) {
  std::optional<StuckStep> found;
  std::pair<bool, Nanos> best{true, Nanos::max()};
  for (const Crossing& crossing : crossings) {
    for (const Step& step : crossing.send->steps) {
      const Step* received = crossing.received(step);
      const bool arrived = received != nullptr && known(received->flush);
      if (crossing.receiver == nullptr || !known(step.wire) || (arrived && known(step.done))) continue;
      if (std::pair(known(step.done), step.wire) >= best) continue;
      best = {known(step.done), step.wire};
      found = {known(step.done) ? StepFault::never_arrived : StepFault::never_sent,
               crossing.sender->rank,
               crossing.receiver->rank,
               crossing.send->channel,
               step.number,
               step.wire};
    }
  }
  return found;
}

std::optional<StuckStep> never_taken_up(std::span<const Crossing> crossings) {
  for (const Crossing& crossing : crossings) {
    if (crossing.receiver == nullptr || crossing.receive != nullptr) continue;
    return StuckStep{StepFault::never_received, crossing.sender->rank, crossing.receiver->rank,
                     crossing.send->channel};
  }
  return std::nullopt;
}

std::optional<StuckStep> never_consumed(std::span<const Crossing> crossings) {
  std::optional<StuckStep> found;
  Nanos earliest = Nanos::max();
  for (const Crossing& crossing : crossings) {
    for (const Step& step :
         crossing.receive != nullptr ? std::span(crossing.receive->steps) : std::span<const Step>{}) {
      if (!known(step.flush) || known(step.done) || step.flush >= earliest) continue;
      earliest = step.flush;
      found = {StepFault::never_consumed, crossing.sender->rank, crossing.receiver->rank,
               crossing.receive->channel, step.number,           step.flush};
    }
  }
  return found;
}

}  // namespace

std::optional<StuckStep> find_stuck_step(const Stall& stall) {
  if (stall.op == nullptr) return std::nullopt;
  const std::vector<Crossing> crossings = crossings_in(stall);
  for (const auto find : {never_taken_up, lost_on_the_wire, never_consumed}) {
    if (std::optional<StuckStep> found = find(crossings)) return found;
  }
  return std::nullopt;
}

}  // namespace collsight
