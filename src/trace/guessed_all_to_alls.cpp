#include "trace/guessed_all_to_alls.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace collsight {
namespace {

bool is_guess(const Op& op) {
  return op.function == Collective::all_to_all && (op.flags & format::kCopyEngine) == 0 &&
         ((op.flags & format::kCountsReplays) != 0 || op.type == DataType::unknown);
}

/// Replayed ops and called ones are numbered apart.
auto counted_with(std::uint8_t count) {
  return std::views::filter([count](const Op& op) { return (op.flags & format::kCountsReplays) == count; });
}

bool members_agree(const Communicator& comm, std::uint8_t count) {
  std::unordered_map<std::uint32_t, bool> guessed_at;
  for (const Member& member : comm.members) {
    bool any = false;
    for (const Op& op : member.collectives | counted_with(count)) {
      if (guessed_at.try_emplace(op.order, is_guess(op)).first->second != is_guess(op)) return false;
      any |= is_guess(op);
    }
    const auto is_unnumbered = [](const Op& op) { return (op.flags & format::kUnnumbered) != 0; };
    if (!any && std::ranges::any_of(member.messages | counted_with(count), is_unnumbered)) return false;
  }
  return true;
}

void take_back(Member& member, std::uint8_t count) {
  auto ops = member.collectives | counted_with(count);
  const auto first = std::ranges::find_if(ops, is_guess);
  if (first == ops.end()) return;
  std::uint32_t guesses = first->seq;  // Those before it may have rotated away.
  for (Op& op : ops) {
    if (!is_guess(op)) {
      op.order -= guesses;
      continue;
    }
    guesses = op.seq + 1;
    op.function = Collective::send_recv;
    op.flags |= format::kUnnumbered;
    member.messages.push_back(op);
  }
  std::erase_if(member.collectives, [](const Op& op) { return (op.flags & format::kUnnumbered) != 0; });
  std::ranges::stable_sort(member.collectives, {}, position);
  std::ranges::stable_sort(member.messages, {}, &Op::enqueued);
}

}  // namespace

void check_guessed_all_to_alls(Communicator& comm) {
  for (const std::uint8_t count : {format::OpFlags{}, format::kCountsReplays}) {
    const auto has_guess = [count](const Member& member) {
      return std::ranges::any_of(member.collectives | counted_with(count), is_guess);
    };
    if (std::ranges::none_of(comm.members, has_guess) || members_agree(comm, count)) continue;
    for (Member& member : comm.members) take_back(member, count);
  }
}

}  // namespace collsight
