#include "trace/unreported.hpp"

#include <algorithm>

namespace collsight {
namespace {

/// The calls of one group follow each other within this. A call after that shows that the first has returned.
constexpr Nanos kLongestGroup = std::chrono::milliseconds{1};

/// The other functions run as sends and receives, which may have ids of their own.
bool can_go_unreported(const PendingCall& call) { return call.function <= Collective::all_reduce; }

bool is_unreported(const Op& op) { return (op.flags & kUnreported) != 0; }

/// Graph replays are reported as they run, so only calls have the same order on every rank.
class CallOrder {
 public:
  explicit CallOrder(const Member& member) {
    for (const Op& op : member.collectives) {
      if (known(op.called)) calls_.emplace_back(op.called, op.order);
    }
    std::ranges::sort(calls_);
    // NCCL sorts the collectives of a group by size.
    for (std::size_t at = 1; at < calls_.size(); ++at)
      calls_[at].second = std::max(calls_[at].second, calls_[at - 1].second);
  }

  /// The order of the next reported collective. Empty if calls since the last one may be missing.
  [[nodiscard]] std::optional<std::uint32_t> at(Nanos time, const Rank& rank) const {
    const auto next = std::ranges::upper_bound(calls_, time, {}, &Call::first);
    if (next == calls_.begin())
      return rank.lost_beginning || known(rank.last_drop) ? std::nullopt : std::optional(0U);
    const Call& last = *std::prev(next);
    return last.first > rank.last_drop ? std::optional(last.second + 1) : std::nullopt;
  }

 private:
  using Call = std::pair<Nanos, std::uint32_t>;
  std::vector<Call> calls_;
};

/// How many unreported collectives come before a reported order, in all.
class Room {
 public:
  void reserve(std::uint32_t order, std::uint32_t count) { ends_[order] = std::max(ends_[order], count); }
  void settle() {
    std::uint32_t sum = 0;
    for (auto& [order, count] : ends_) count = sum += count;
  }
  /// Where those between this order and the one before it begin.
  [[nodiscard]] std::uint32_t first_before(std::uint32_t order) const {
    const auto own = ends_.lower_bound(order);
    return order + (own == ends_.begin() ? 0 : std::prev(own)->second);
  }
  [[nodiscard]] std::uint32_t moved(std::uint32_t order) const { return first_before(order + 1) - 1; }

 private:
  std::map<std::uint32_t, std::uint32_t> ends_;
};

void renumber(Member& member, const Room& room) {
  for (Op& op : member.collectives) {
    if ((op.flags & format::kCountsReplays) == 0) op.order = room.moved(op.order);
  }
  std::map<std::uint32_t, std::uint32_t> counts;
  for (Op& op : member.messages) {
    const bool counted = is_unreported(op) && (op.flags & format::kUnnumbered) == 0;
    const std::uint32_t reported = op.order;
    op.order = room.first_before(reported) + counts[reported];
    if (!counted) continue;
    ++counts[reported];
    op.seq = op.order;
    member.collectives.push_back(op);
  }
  std::erase_if(member.messages,
                [](const Op& op) { return is_unreported(op) && (op.flags & format::kUnnumbered) == 0; });
  std::ranges::stable_sort(member.collectives, {}, position);
}

}  // namespace

void add_unreported(Member& member, std::span<const PendingCall> calls) {
  Nanos last_enqueued = kUnknownTime;
  for (const std::vector<Op>* ops : {&member.collectives, &member.messages}) {
    for (const Op& op : calls.empty() ? std::span<const Op>() : *ops)
      last_enqueued = std::max(last_enqueued, op.enqueued);
  }
  // A call that waits inside NCCL for its connections looks the same, but nothing can follow it.
  const bool goes_unreported = std::ranges::any_of(calls, [&](const PendingCall& call) {
    return can_go_unreported(call) && call.function != Collective::broadcast &&
           (call.time < last_enqueued || call.time + kLongestGroup < calls.back().time);
  });
  const std::size_t before = member.messages.size();
  for (const PendingCall& call : calls) {
    if (can_go_unreported(call) && (goes_unreported || call.function == Collective::broadcast)) {
      member.messages.push_back({.called = call.time,
                                 .enqueued = call.time,
                                 .id = call.id,
                                 .function = call.function,
                                 .flags = kUnreported | format::kUnnumbered});
    } else if (call.time > last_enqueued && !member.pending) {
      member.pending = call;
    }
  }
  if (member.messages.size() > before) std::ranges::stable_sort(member.messages, {}, &Op::enqueued);
}

void number_unreported(const Trace& trace, Communicator& comm) {
  Room room;
  bool any = false;
  for (Member& member : comm.members) {
    if (std::ranges::none_of(member.messages, is_unreported)) continue;
    const CallOrder calls(member);
    std::map<std::uint32_t, std::uint32_t> counts;
    for (Op& op : member.messages) {
      const auto order = is_unreported(op) ? calls.at(op.called, *trace.rank(member.rank)) : std::nullopt;
      if (!order) continue;
      op.order = *order;
      op.flags &= ~format::kUnnumbered;
      room.reserve(*order, ++counts[*order]);
      any = true;
    }
  }
  if (!any) return;
  room.settle();
  for (Member& member : comm.members) renumber(member, room);
}

}  // namespace collsight
