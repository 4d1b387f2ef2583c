#include "trace/all_to_all.hpp"

#include <algorithm>

namespace collsight {
namespace {

Op all_to_all_of(std::span<const Op> messages, int own_rank) {
  Op whole{.called = messages.front().called,
           .enqueued = messages.back().enqueued,
           .id = messages.front().id,
           .order = messages.front().order,
           .function = Collective::all_to_all,
           .of_messages = true,
           .stream = messages.front().stream};
  std::uint64_t sent = 0;
  for (const Op& message : messages) {
    if (message.function == Collective::send) sent += message.count;
    if (message.function == Collective::send && message.peer == own_rank) whole.seq = message.seq;
    if (known(message.called)) whole.called = std::min(whole.called, message.called);
    if (known(message.start))
      whole.start = known(whole.start) ? std::min(whole.start, message.start) : message.start;
    whole.end = std::max(whole.end, message.end);
    whole.open_channels = std::max(whole.open_channels, message.open_channels);
    whole.channels = std::max(whole.channels, message.channels);
    whole.flags |= message.flags;
    whole.type = message.type;
    // NCCL may time only some channels. Each begins with the kernel, but the others may end later.
    const bool in_full = known(message.start) && (message.flags & format::kTimed) != 0;
    if (!in_full && message.peer != own_rank && message.count > 0) whole.flags |= kEndsEarly;
  }
  whole.count = sent / (messages.size() / 2);
  if (!known(whole.start)) whole.flags &= ~kEndsEarly;
  if (whole.open_channels > 0) whole.end = kUnknownTime;
  return whole;
}

}  // namespace

void add_all_to_alls(Member& member, int ranks) {
  const std::size_t length = 2 * static_cast<std::size_t>(ranks);
  if (ranks < 2 || member.messages.size() < length) return;
  const std::size_t before = member.collectives.size();

  // `first` is where the current run of messages that are all different began.
  std::vector<std::size_t> seen_before(length, 0);
  std::size_t first = 0;
  for (std::size_t at = 0; at < member.messages.size(); ++at) {
    const Op& message = member.messages[at];
    const bool sends = message.function == Collective::send;
    if ((!sends && message.function != Collective::recv) || message.peer < 0 || message.peer >= ranks) {
      first = at + 1;
      continue;
    }
    std::size_t& seen = seen_before[2 * static_cast<std::size_t>(message.peer) + (sends ? 1 : 0)];
    first = message.order == member.messages[first].order ? std::max(first, seen) : at;
    seen = at + 1;
    if (at + 1 - first == length) {
      member.collectives.push_back(
          all_to_all_of(std::span(member.messages).subspan(first, length), member.comm_rank));
      first = at + 1;
    }
  }
  if (member.collectives.size() > before) std::ranges::stable_sort(member.collectives, {}, position);
}

std::span<const Op> messages_of(const Op& op, const Member& member, int ranks) {
  const auto length = 2 * static_cast<std::ptrdiff_t>(ranks);
  const auto end = std::ranges::upper_bound(member.messages, op.enqueued, {}, &Op::enqueued);
  const auto first = std::find_if(std::make_reverse_iterator(end), member.messages.rend(),
                                  [&op](const Op& message) { return message.id == op.id; });
  if (op.function != Collective::all_to_all || !op.of_messages || first == member.messages.rend()) return {};
  return {std::prev(first.base()), std::prev(first.base()) + length};
}

std::vector<bool> in_all_to_alls(const Member& member, int ranks) {
  std::vector<bool> within(member.messages.size());
  for (const Op& op : member.collectives) {
    if (!op.of_messages) continue;
    for (const Op& part : messages_of(op, member, ranks)) within[&part - member.messages.data()] = true;
  }
  return within;
}

}  // namespace collsight
