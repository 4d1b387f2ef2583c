// Sorts the NCCL kernels of all ranks into communicators, and numbers them alike on each rank.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <utility>

#include "base/transformed.hpp"
#include "import/pytorch/kernel_matching.hpp"
#include "import/pytorch/timeline.hpp"
#include "trace/imported_ops.hpp"
#include "trace/rounds.hpp"

namespace collsight::imports {
namespace {

/// A rank is held against this many of the newest groups that were inferred on its stream.
constexpr std::size_t kMostGroupsTried = 64;

/// One rank's kernels in one process group, or on one stream.
struct Side {
  Member member;
  std::vector<std::int64_t> numbers;  ///< Of its collectives: PyTorch's at first, and then their places.
};

struct Gathering {
  const TimelineGroup* group = nullptr;  ///< Null for a stream.
  std::uint32_t stream = 0;
  std::vector<Side> sides;
};

bool is_message(Collective function) {
  return is_send_or_recv(function) || function == Collective::send_recv;
}

int place_in(const std::vector<int>& ranks, int rank) {
  const auto found = std::ranges::find(ranks, rank);
  return found == ranks.end() ? -1 : static_cast<int>(found - ranks.begin());
}

/// Streams have numbers of their own in each process, but the same order.
std::map<std::uint32_t, int> places_of_streams(const Timeline& timeline) {
  std::map<std::uint32_t, int> places;
  for (const KernelCall& call : timeline.calls) {
    if (call.group < 0) places.emplace(call.stream, 0);
  }
  int place = 0;
  for (auto& [stream, own] : places) own = place++;
  return places;
}

std::map<std::string, Gathering> gather_calls(std::span<const Timeline> timelines) {
  std::map<std::string, Gathering> all;
  for (const Timeline& timeline : timelines) {
    const std::map<std::uint32_t, int> streams = places_of_streams(timeline);
    std::map<std::pair<int, std::uint32_t>, Gathering*> own;
    std::uint32_t id = 0;
    for (const KernelCall& call : timeline.calls) {
      const TimelineGroup* group =
          call.group < 0 ? nullptr : &timeline.groups[static_cast<std::size_t>(call.group)];
      Gathering*& gathering = own[{call.group, group != nullptr ? 0 : call.stream}];
      if (gathering == nullptr) {
        const std::string key = group != nullptr ? fmt::format("group {} {}", group->name, group->listed)
                                                 : fmt::format("stream {}", streams.at(call.stream));
        gathering = &all.try_emplace(key, Gathering{group, call.stream}).first->second;
        gathering->sides.push_back({{.rank = timeline.rank.value_or(0)}});
      }
      Side& side = gathering->sides.back();
      Op& op = (is_message(call.op.function) ? side.member.messages : side.member.collectives)
                   .emplace_back(call.op);
      op.id = ++id;
      if (!is_message(op.function)) {
        side.numbers.push_back(call.seq);
        continue;
      }
      op.flags |= format::kUnnumbered;
      if (group != nullptr && call.peer >= 0) op.peer = place_in(group->ranks, call.peer);
    }
  }
  return all;
}

/// The replays of a graph repeat a number, or have none.
bool has_own_numbers(const Side& side) {
  return (side.numbers.empty() || side.numbers.front() >= 0) &&
         std::ranges::adjacent_find(side.numbers, std::greater_equal<>()) == side.numbers.end();
}

void shift_numbers(Side& side, std::ptrdiff_t shift) {
  for (std::int64_t& number : side.numbers) number = shift++;
}

/// Each set has the sides that keep in step with its first.
std::vector<std::vector<Side>> sort_by_ends(std::vector<Side> sides) {
  std::vector<std::vector<Side>> sets;
  for (Side& side : sides) {
    std::optional<std::ptrdiff_t> shift;
    std::size_t at = sets.size();
    while (!shift && at > 0 && sets.size() - at < kMostGroupsTried) {
      const std::vector<Op>& first = sets[--at].front().member.collectives;
      shift = first.empty() && side.numbers.empty() ? 0 : line_up(first, side.member.collectives);
    }
    shift_numbers(side, shift.value_or(0));
    (shift ? sets[at] : sets.emplace_back()).push_back(std::move(side));
  }
  return sets;
}

/// A group's ranks are known, so one that does not keep in step stays in it, with its collectives unmatched.
std::vector<Side> line_up_group(std::vector<Side> sides, std::set<int>& unmatched) {
  std::vector<std::vector<Side>> sets = sort_by_ends(std::move(sides));
  std::ranges::stable_sort(sets, std::greater<>(),
                           [](const auto& set) { return set.front().numbers.empty() ? 0 : set.size(); });
  for (std::vector<Side>& set : std::span(sets).subspan(1)) {
    for (Side& side : set) {
      if (!side.numbers.empty()) unmatched.insert(side.member.rank);
      for (Op& op : std::exchange(side.member.collectives, {})) {
        op.flags |= format::kUnnumbered;
        side.member.messages.push_back(op);
      }
      std::ranges::stable_sort(side.member.messages, {}, &Op::start);
      side.numbers.clear();
      sets.front().push_back(std::move(side));
    }
  }
  std::ranges::sort(sets.front(), {}, [](const Side& side) { return side.member.rank; });
  return std::move(sets.front());
}

Communicator communicator_of(std::vector<Side> sides, const std::vector<int>& ranks, bool numbered) {
  std::int64_t lowest = std::numeric_limits<std::int64_t>::max();
  for (const Side& side : sides)
    lowest = std::min(lowest, side.numbers.empty() ? lowest : side.numbers.front());
  const bool lists_all =
      std::ranges::all_of(sides, [&](const Side& side) { return place_in(ranks, side.member.rank) >= 0; });
  Communicator comm;
  for (Side& side : sides) {
    for (std::size_t at = 0; at < side.numbers.size(); ++at) {
      side.member.collectives[at].order = static_cast<std::uint32_t>(side.numbers[at] - lowest);
      side.member.collectives[at].seq = static_cast<std::uint32_t>(side.numbers[at]);
    }
    side.member.comm_rank =
        lists_all ? place_in(ranks, side.member.rank) : static_cast<int>(comm.members.size());
    comm.members.push_back(std::move(side.member));
  }
  std::ranges::sort(comm.members, {}, &Member::comm_rank);
  if (numbered) return comm;
  std::map<Collective, std::uint32_t> counts;
  for_each_round(comm, [&](Round round) {
    const std::uint32_t seq =
        counts[(*std::ranges::find_if(round, [](const Op* op) { return op != nullptr; }))->function]++;
    for (std::size_t at = 0; at < round.size(); ++at) {
      std::vector<Op>& own = comm.members[at].collectives;
      if (round[at] != nullptr) own[static_cast<std::size_t>(round[at] - own.data())].seq = seq;
    }
  });
  return comm;
}

/// Numbers each send like its receive, so that a rank which waits for a message is not taken for late.
void pair_messages(Communicator& comm) {
  std::map<std::pair<int, int>, std::array<std::vector<Op*>, 2>> links;
  for (Member& member : comm.members) {
    for (Op& op : member.messages) {
      if (op.function == Collective::send && op.peer >= 0)
        links[{member.comm_rank, op.peer}][0].push_back(&op);
      if (op.function == Collective::recv && op.peer >= 0)
        links[{op.peer, member.comm_rank}][1].push_back(&op);
    }
  }
  for (const auto& [ends, lists] : links) {
    const auto copied = [](const Op* op) { return *op; };
    auto shift = line_up(transformed(lists[0], copied), transformed(lists[1], copied));
    // A small send ends before its receive does, and a batch waits for other peers too. Whole steps have as
    // many of each.
    if (!shift && std::ranges::equal(lists[0], lists[1], {}, &Op::count, &Op::count)) shift = 0;
    for (std::size_t end = 0; shift && end < 2; ++end) {
      auto seq = static_cast<std::uint32_t>(std::max<std::ptrdiff_t>(0, end == 0 ? -*shift : *shift));
      for (Op* op : lists.at(end)) {
        op->seq = seq++;
        op->flags &= static_cast<std::uint8_t>(~format::kUnnumbered);
      }
    }
  }
}

void add_stream(Gathering gathering, const std::vector<int>& everyone, std::vector<Communicator>& comms) {
  std::vector<std::vector<Side>> sets = sort_by_ends(std::move(gathering.sides));
  for (std::vector<Side>& set : sets) {
    const std::vector<int> ranks = transformed(set, [](const Side& side) { return side.member.rank; });
    const std::vector<int>& members = sets.size() == 1 ? everyone : ranks;
    Communicator& comm = comms.emplace_back(communicator_of(std::move(set), members, false));
    comm.name = fmt::format("stream {}", gathering.stream);
    comm.id = group_id(comm.name, ranks);
    comm.size = static_cast<int>(members.size());
  }
}

}  // namespace

std::vector<Communicator> communicators_of(std::span<const Timeline> timelines, int world, Joining& joining) {
  std::vector<int> everyone(static_cast<std::size_t>(world));
  std::iota(everyone.begin(), everyone.end(), 0);
  std::vector<Communicator> comms;
  std::set<int> unmatched;
  bool by_stream = false;
  for (auto& [key, gathering] : gather_calls(timelines)) {
    const TimelineGroup* group = gathering.group;
    by_stream |= group == nullptr;
    if (group == nullptr) {
      add_stream(std::move(gathering), everyone, comms);
      continue;
    }
    const bool numbered = std::ranges::all_of(gathering.sides, has_own_numbers);
    Communicator& comm = comms.emplace_back(communicator_of(
        numbered ? std::move(gathering.sides) : line_up_group(std::move(gathering.sides), unmatched),
        group->ranks.empty() && group->size == world ? everyone : group->ranks, numbered));
    comm.name = group_title(group->name, group->description);
    comm.id = group_id(group->ranks.empty() ? key : group->name, group->ranks);
    comm.size = std::max(group->size, comm.members.back().comm_rank + 1);
    pair_messages(comm);
  }
  if (by_stream) joining.note({ImportCode::grouped_by_stream});
  if (!unmatched.empty())
    joining.note({.code = ImportCode::unmatched_ranks, .ranks = {unmatched.begin(), unmatched.end()}});
  return comms;
}

}  // namespace collsight::imports
