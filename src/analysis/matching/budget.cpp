#include "analysis/matching/budget.hpp"

#include <algorithm>

#include "analysis/matching/links.hpp"
#include "analysis/matching/run_queue.hpp"
#include "analysis/matching/spans.hpp"

namespace collsight {
namespace {

/// What a collective was held up by at each moment. One rank's view cannot say: its GPU waits for a receive
/// that waits for a neighbour's send. So a moment counts as wire if any link was busy, else as proxy if any
/// proxy thread had work in hand, else as GPU if any step waited for one. Each set holds the one before.
struct Holdups {
  Spans wire;
  Spans proxy;
  Spans gpu;
  double starved = 0;  ///< The share of the wire time in which a proxy thread was really waiting for a CPU.
};

void add_wire(const Trace& trace, const Match& match, Holdups& holdups) {
  for (const Crossing& crossing : crossings_of(match)) {
    for (const Step& step : crossing.send->steps) {
      const Step* received = crossing.received(step);
      holdups.wire.add(step.wire, step.done);
      if (received != nullptr && known(step.wire))
        holdups.wire.add(std::max(step.wire, received->wire), received->flush);
    }
  }
  if (!holdups.wire.empty()) return;
  for (std::size_t at = 0; at < match.ops.size(); ++at) {
    const std::vector<SocketMove>& moves = trace.rank(match.comm->members[at].rank)->socket_moves;
    auto move = std::ranges::lower_bound(moves, match.last_arrival, {}, &SocketMove::end);
    for (; move != moves.end() && move->start < match.end; ++move) holdups.wire.add(move->start, move->end);
  }
}

void add_steps(const Transfer& transfer, Holdups& holdups) {
  for (const Step& step : transfer.steps) {
    if (transfer.sends) {
      holdups.gpu.add(step.gpu, known(step.credit) ? step.credit : step.wire);
      holdups.proxy.add(step.credit, step.wire);
    } else {
      holdups.proxy.add(step.flush, step.gpu);
      holdups.gpu.add(step.gpu, step.done);
    }
  }
}

Holdups find_holdups(const Trace& trace, const Match& match) {
  Holdups holdups;
  add_wire(trace, match, holdups);
  for (std::size_t at = 0; at < match.ops.size(); ++at) {
    const Member& member = match.comm->members[at];
    const std::vector<const Transfer*> transfers = transfers_in(*match.ops[at], member, *match.comm);
    if (!transfers.empty()) holdups.proxy.add(match.ops[at]->start, transfers.front()->start);
    for (const Transfer* transfer : transfers) add_steps(*transfer, holdups);
    for (const Thread* thread : proxy_threads(*trace.rank(member.rank))) {
      const Nanos delay = run_queue_delay(*thread, match.last_arrival, match.end);
      holdups.starved = std::clamp(share(delay, match.moving_time()), holdups.starved, 1.0);
    }
  }
  holdups.proxy.add(holdups.wire.merge());
  holdups.gpu.add(holdups.proxy.merge());
  holdups.gpu.merge();
  return holdups;
}

constexpr std::array kOptionalParts{&Budget::launch, &Budget::gpu, &Budget::proxy, &Budget::wire};

void add_part(std::optional<Nanos>& sum, std::optional<Nanos> part) {
  if (part) sum = sum.value_or(Nanos{}) + *part;
}

void balance(Budget& budget) {
  budget.remainder = budget.total - budget.waiting;
  for (const auto each : kOptionalParts) budget.remainder -= (budget.*each).value_or(Nanos{});
}

}  // namespace

Budget budget_of(const Trace& trace, const Match& match) {
  const Rank& first = *trace.rank(match.comm->members.front().rank);
  const bool on_gpu = first.library != "mpi";
  const Holdups holdups =
      first.level == Level::steps || !first.socket_moves.empty() ? find_holdups(trace, match) : Holdups{};
  Budget sum;
  for (std::size_t at = 0; at < match.ops.size(); ++at) {
    const Op& op = *match.ops[at];
    const Nanos ready = std::min(match.last_arrival, op.end);
    sum.total += op.end - op.start;
    sum.waiting += ready - op.start;
    if (on_gpu && known(op.called)) {
      // In a group, the calls overlap.
      const Op* before = &op == match.comm->members[at].collectives.data() ? nullptr : &op - 1;
      const Nanos from = before != nullptr ? std::max(op.called, before->enqueued) : op.called;
      add_part(sum.launch, std::max(Nanos{}, std::min(op.enqueued, op.start) - from));
    }
    if (!holdups.wire.empty()) {
      const Nanos wire = holdups.wire.within(ready, op.end);
      const Nanos proxy = holdups.proxy.within(ready, op.end);
      add_part(sum.wire, wire - scaled(wire, holdups.starved));
      if (on_gpu) add_part(sum.proxy, proxy - wire + scaled(wire, holdups.starved));
      if (on_gpu) add_part(sum.gpu, holdups.gpu.within(ready, op.end) - proxy);
    } else if (on_gpu && match.comm->nodes == 1) {
      add_part(sum.gpu, op.end - ready);
    }
  }
  sum.total += sum.launch.value_or(Nanos{});
  Budget mean;
  add_to(mean, sum, 1.0 / static_cast<double>(match.ops.size()));
  return mean;
}

CollectiveSummary summarise(const Match& match, const Budget& budget) {
  const Op& op = *match.any;
  return {match.comm->id,
          op.function,
          op.seq,
          size_of(op, *match.comm),
          op.algorithm,
          op.protocol,
          match.comm->members[match.last].rank,
          match.last_arrival,
          budget};
}

void add_to(Budget& sum, const Budget& part, double weight) {
  Budget added{scaled(part.total, weight), scaled(part.waiting, weight)};
  for (const auto each : kOptionalParts) {
    if (const std::optional<Nanos> time = part.*each) added.*each = scaled(*time, weight);
    add_part(sum.*each, added.*each);
  }
  balance(added);
  // Rounding must not leave a negative remainder.
  sum.total += added.total - std::min(Nanos{}, added.remainder);
  sum.waiting += added.waiting;
  balance(sum);
}

}  // namespace collsight
