#include "trace/replays.hpp"

#include <algorithm>

namespace collsight {
namespace {

bool is_replayed(const Op& op) { return (op.flags & format::kCountsReplays) != 0; }

/// The host noticed all the ops of a replay at one instant, and after it had begun.
void date_replays(std::span<Op> replayed) {
  while (!replayed.empty()) {
    const Nanos noticed = replayed.front().enqueued;
    const auto others =
        std::ranges::find_if(replayed, [noticed](const Op& op) { return op.enqueued != noticed; });
    const std::span<Op> replay(replayed.begin(), others);
    Nanos began = noticed;
    for (const Op& op : replay) began = known(op.start) ? std::min(began, op.start) : began;
    for (Op& op : replay) op.enqueued = began;
    replayed = {others, replayed.end()};
  }
}

/// The position that follows a called op's; a called op comes before a replayed one if its own is less.
using Boundary = std::uint64_t;

struct ReplayedRound {
  std::uint32_t number;
  Boundary boundary;
};

/// Adds where among its called ops the member ran each replayed one.
void add_boundaries(std::span<const Op> called, std::span<const Op> replayed,
                    std::vector<ReplayedRound>& rounds) {
  Boundary boundary = called.empty() ? 0 : std::uint64_t{called.front().order} << 32U;
  for (const Op& op : replayed) {
    const Nanos time = known(op.start) ? op.start : op.enqueued;
    for (; !called.empty(); called = called.subspan(1)) {
      const Op& next = called.front();
      const bool never_began = (next.flags & format::kTimed) != 0 && !known(next.start);
      if (never_began || (known(next.start) ? next.start : next.enqueued) > time) break;
      boundary = position(next) + 1;
    }
    rounds.push_back({op.order, boundary});
  }
}

/// Leaves one for each number, with boundaries that never fall.
void agree(std::vector<ReplayedRound>& rounds) {
  std::ranges::sort(rounds, {},
                    [](const ReplayedRound& round) { return std::pair(round.number, ~round.boundary); });
  rounds.erase(std::ranges::unique(rounds, {}, &ReplayedRound::number).begin(), rounds.end());
  for (std::size_t at = 1; at < rounds.size(); ++at)
    rounds[at].boundary = std::max(rounds[at].boundary, rounds[at - 1].boundary);
}

void renumber(Op& op, std::span<const ReplayedRound> rounds) {
  if (is_replayed(op)) {
    const Boundary boundary =
        std::ranges::lower_bound(rounds, op.order, {}, &ReplayedRound::number)->boundary;
    op.order += static_cast<std::uint32_t>(boundary >> 32U);
  } else {
    const auto later = std::ranges::upper_bound(rounds, position(op), {}, &ReplayedRound::boundary);
    op.order += later != rounds.end() ? later->number : rounds.back().number + 1;
  }
}

void join_counts(std::span<Op> ops) {
  std::map<Collective, std::array<std::uint32_t, 2>> next;  // Of the called ops, and of the replayed.
  for (Op& op : ops) {
    std::array<std::uint32_t, 2>& counts = next[op.function];
    const std::size_t own = is_replayed(op) ? 1 : 0;
    counts[own] = op.seq + 1;
    // The count of an all-to-all of messages is part of its position.
    if (!op.of_messages) op.seq += counts[1 - own];
  }
}

}  // namespace

void merge_replays(Communicator& comm) {
  std::vector<ReplayedRound> rounds;
  for (Member& member : comm.members) {
    std::vector<Op>& ops = member.collectives;
    if (std::ranges::none_of(ops, is_replayed)) continue;
    const auto replayed = std::ranges::stable_partition(ops, std::not_fn(is_replayed));
    date_replays(replayed);
    add_boundaries({ops.begin(), replayed.begin()}, replayed, rounds);
    agree(rounds);
  }
  if (rounds.empty()) return;
  for (Member& member : comm.members) {
    // With NCCL's kernel events, its own count includes the replays already.
    const auto is_counted_replay = [](const Op& op) {
      return (op.flags & format::kFromGraph) != 0 && !is_replayed(op);
    };
    if (std::ranges::any_of(member.collectives, is_counted_replay)) continue;
    for (Op& op : member.collectives) renumber(op, rounds);
    std::ranges::stable_sort(member.collectives, {}, position);
    join_counts(member.collectives);
  }
}

std::optional<PlaceInGraph> place_in_graph(const Communicator& comm, const Op& op) {
  if (!is_replayed(op)) return std::nullopt;
  for (const Member& member : comm.members) {
    const auto own = std::ranges::lower_bound(member.collectives, position(op), {}, position);
    if (own == member.collectives.end() || &*own != &op) continue;
    const auto is_other = [&op](const Op& each) {
      return !is_replayed(each) || each.enqueued != op.enqueued;
    };
    const auto first =
        std::find_if(std::make_reverse_iterator(own), member.collectives.rend(), is_other).base();
    const auto end = std::find_if(own, member.collectives.end(), is_other);
    return PlaceInGraph{static_cast<int>(own - first) + 1, static_cast<int>(end - first)};
  }
  return std::nullopt;
}

}  // namespace collsight
