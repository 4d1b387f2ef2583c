#include "analysis/iterations/graph.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

#include "analysis/iterations/order.hpp"
#include "base/parallel.hpp"
#include "base/transformed.hpp"

namespace collsight {

class GraphBuilder {
 public:
  GraphBuilder(const Trace& trace, const Layout& layout, JobGraph& graph)
      : trace_(trace),
        layout_(layout),
        graph_(graph),
        needs_order_(trace.ranks.size()),
        replays_(trace.ranks.size()),
        calls_(trace.ranks.size()) {
    graph.launches_.resize(trace.ranks.size());
    std::vector<std::size_t> most(trace.ranks.size());
    for (const Communicator& comm : trace.communicators) {
      for (const Member& member : comm.members) {
        const std::size_t rank = trace.index_of(member.rank);
        needs_order_[rank] =
            needs_order_[rank] || !member.messages.empty() || (most[rank] > 0 && !member.collectives.empty());
        const auto is_replayed = [](const Op& op) { return (op.flags & format::kFromGraph) != 0; };
        replays_[rank] = replays_[rank] || (!member.collectives.empty() &&
                                            (is_replayed(member.collectives.back()) ||
                                             is_replayed(member.collectives[member.collectives.size() / 2])));
        most[rank] += member.collectives.size();
      }
    }
    // Stages differ by design, and a pipeline that lacks a rank is not known for one.
    const bool has_no_stages = layout.stages == 1 && trace.missing_ranks().empty();
    for (std::size_t rank = 0; rank < most.size(); ++rank) {
      graph.launches_[rank].reserve(most[rank]);
      lacks_collectives_.push_back(has_no_stages && most[rank] < kEnoughCollectives);
    }
  }

  /// All of one communicator's.
  void add_collectives(std::span<const Match> matches) {
    const Communicator& comm = *matches.front().comm;
    const std::vector<Part> by_stage = parts_of(comm, false);
    const std::vector<Part> by_host = parts_of(comm, true);
    for (const Match& match : matches) {
      if (!match.timed) continue;
      // An early end is bounded by the other ranks' ends, so by none that has no recording.
      const bool ends_early = (match.any->flags & kEndsEarly) != 0;
      if (ends_early && std::ssize(comm.members) < comm.size) continue;
      const bool alone = ends_early && by_host.size() > by_stage.size();
      const std::vector<Part>& parts = alone ? by_host : by_stage;
      const auto first = static_cast<std::uint32_t>(graph_.meetings_.size());
      for (const Part& part : parts) add_part(match, part, alone);
      for (std::uint32_t one = 0; !alone && one < parts.size(); ++one) {
        for (std::uint32_t other = 0; other < parts.size(); ++other) {
          if (one != other) needs_.emplace_back(first + one, first + other);
        }
      }
    }
  }

  /// All of one communicator's.
  void add_messages(std::span<const MessagePair> pairs) {
    std::vector<const MessagePair*> timed;
    std::map<const Member*, std::vector<std::pair<const Op*, const Member*>>> by_member;
    // A send that fits NCCL's buffers does not wait for its receive.
    std::set<std::pair<const Member*, const Member*>> buffered;
    for (const MessagePair& pair : pairs) {
      if (pair.in_all_to_all || !pair.send->timed() || !pair.receive->timed()) continue;
      timed.push_back(&pair);
      by_member[pair.sender].emplace_back(pair.send, pair.receiver);
      by_member[pair.receiver].emplace_back(pair.receive, pair.sender);
      if (pair.sender->kernel_end(*pair.send) + error_of(pair) < pair.receive->start)
        buffered.emplace(pair.sender, pair.receiver);
    }
    std::map<const Member*, std::vector<LaunchPlace>> places;
    for (auto& [member, ops] : by_member) places[member] = add_launches(*pairs.front().comm, *member, ops);
    for (const MessagePair* pair : timed) {
      const auto launch_of = [&](const Member* member, const Op* op) -> RankLaunch& {
        const LaunchPlace place = places[member][op - member->messages.data()];
        return graph_.launches_[place.rank][place.at];
      };
      const RankLaunch& send = launch_of(pair->sender, pair->send);
      RankLaunch& receive = launch_of(pair->receiver, pair->receive);
      needs_.emplace_back(receive.meeting, send.meeting);
      if (!buffered.contains({pair->sender, pair->receiver}))
        needs_.emplace_back(send.meeting, receive.meeting);
      // Where one channel sends and receives, NCCL stamps its end when the send is done.
      if (receive.end + error_of(*pair) < send.start) receive.end = send.start;
    }
  }

  void finish(const std::optional<Loop>& loop) {
    std::vector<Meeting>& meetings = graph_.meetings_;
    for (Meeting& meeting : meetings) meeting.ready = meeting.arrival;
    for (const auto& [one, other] : needs_)
      meetings[one].ready = std::max(meetings[one].ready, meetings[other].arrival);
    const std::vector<std::uint32_t> numbers = sort_meetings();
    for (auto& [one, other] : needs_) std::tie(one, other) = std::pair(numbers[one], numbers[other]);
    std::ranges::sort(needs_);
    for (const auto& [one, other] : needs_) {
      if (meetings[one].awaits++ == 0)
        meetings[one].first_awaited = static_cast<std::uint32_t>(graph_.awaited_.size());
      graph_.awaited_.push_back(other);
    }
    if (loop) mark_background(*loop);
    for_each_index(graph_.launches_.size(), [&](std::size_t rank) {
      for (RankLaunch& launch : graph_.launches_[rank]) launch.meeting = numbers[launch.meeting];
      order_launches(static_cast<std::uint32_t>(rank));
    });
  }

 private:
  static constexpr std::size_t kEnoughCollectives = 8;

  struct Part {
    std::vector<std::size_t> members;  ///< By their ranks.
    std::uint32_t first_rank = 0;
  };

  [[nodiscard]] std::size_t index_of(const Communicator& comm) const {
    return static_cast<std::size_t>(&comm - trace_.communicators.data());
  }

  /// A day, where nothing ties the clocks.
  [[nodiscard]] Nanos error_of(const MessagePair& pair) const {
    return clock_error(trace_, *trace_.rank(pair.sender->rank), *trace_.rank(pair.receiver->rank))
        .value_or(std::chrono::days{1});
  }

  std::vector<Part> parts_of(const Communicator& comm, bool by_host) {
    const auto rank_of = [&](std::size_t member) { return trace_.index_of(comm.members[member].rank); };
    const bool is_loose = std::ranges::any_of(comm.members, [this](const Member& each) {
      return trace_.clocks[trace_.rank(each.rank)->clock].loose();
    });
    std::map<std::pair<int, std::size_t>, Part> parts;
    for (std::size_t at = 0; at < comm.members.size(); ++at) {
      const std::size_t rank = rank_of(at);
      parts[{layout_.stage[rank], by_host && is_loose ? trace_.ranks[rank].clock : 0}].members.push_back(at);
    }
    for (auto& [key, part] : parts) {
      std::ranges::sort(part.members, {}, rank_of);
      part.first_rank = static_cast<std::uint32_t>(graph_.ranks_.size());
      for (const std::size_t member : part.members)
        graph_.ranks_.push_back(static_cast<std::uint32_t>(rank_of(member)));
    }
    return transformed(parts, [](const auto& each) { return each.second; });
  }

  Meeting& add_meeting(const Communicator& comm, const Op& op, std::uint32_t first_rank, std::size_t size) {
    const auto first_place = static_cast<std::uint32_t>(places_);
    places_ += size;
    return graph_.meetings_.emplace_back(Meeting{.comm = &comm,
                                                 .op = &op,
                                                 .first_place = first_place,
                                                 .first_rank = first_rank,
                                                 .size = static_cast<std::uint32_t>(size),
                                                 .role = layout_.roles[index_of(comm)]});
  }

  void add_part(const Match& match, const Part& part, bool alone) {
    const auto number = static_cast<std::uint32_t>(graph_.meetings_.size());
    Meeting& meeting = add_meeting(*match.comm, *match.any, part.first_rank, part.members.size());
    meeting.match = &match;
    meeting.binds = match.binds();
    meeting.alone = alone;
    if (meeting.role == Role::pipeline) meeting.role = Role::unknown;
    for (std::size_t at = 0; at < part.members.size(); ++at) {
      const Op& op = *match.ops[part.members[at]];
      add_launch(graph_.ranks_[part.first_rank + at], op,
                 match.comm->members[part.members[at]].kernel_end(op), number);
      meeting.arrival = std::max(meeting.arrival, op.start);
    }
  }

  /// Gives the launch of each of `ops`, beside the member's messages.
  std::vector<LaunchPlace> add_launches(const Communicator& comm, const Member& member,
                                        std::vector<std::pair<const Op*, const Member*>>& ops) {
    const auto rank = static_cast<std::uint32_t>(trace_.index_of(member.rank));
    const auto first_rank = static_cast<std::uint32_t>(graph_.ranks_.size());
    graph_.ranks_.push_back(rank);
    std::ranges::sort(ops, {},
                      [](const auto& each) { return std::pair(each.first->start, each.first->function); });
    std::vector<RankLaunch>& launches = graph_.launches_[rank];
    std::vector<LaunchPlace> places(member.messages.size());
    const Op* first = nullptr;
    for (const auto& [op, partner] : ops) {
      if (first == nullptr || !are_one_launch(*first, *op)) {
        first = op;
        add_launch(rank, *op, op->start, static_cast<std::uint32_t>(graph_.meetings_.size()));
        Meeting& meeting = add_meeting(comm, *op, first_rank, 1);
        meeting.partner = partner;
        meeting.arrival = op->start;
        meeting.with_peers = meeting.role == Role::context || lacks_collectives_[rank];
      }
      graph_.meetings_.back().only_sends =
          op->function == Collective::send && (op == first || graph_.meetings_.back().only_sends);
      launches.back().end = std::max(launches.back().end, member.kernel_end(*op));
      places[op - member.messages.data()] = {rank, static_cast<std::uint32_t>(launches.size() - 1)};
    }
    return places;
  }

  /// Gives each meeting's new index by its old one.
  std::vector<std::uint32_t> sort_meetings() {
    std::vector<Meeting>& meetings = graph_.meetings_;
    std::vector<std::uint32_t> order(meetings.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&meetings](std::uint32_t at) { return meetings[at].ready; });
    meetings = transformed(order, [&meetings](std::uint32_t at) { return meetings[at]; });
    std::vector<std::uint32_t> numbers(order.size());
    for (std::uint32_t at = 0; at < order.size(); ++at) numbers[order[at]] = at;
    graph_.places_.resize(places_);
    return numbers;
  }

  void order_launches(std::uint32_t rank) {
    std::vector<RankLaunch>& launches = graph_.launches_[rank];
    if (!calls_[rank].empty()) {
      std::vector<std::uint32_t> order(launches.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(
          order, {}, [&](std::uint32_t at) { return std::pair(calls_[rank][at], launches[at].start); });
      launches = transformed(order, [&launches](std::uint32_t at) { return launches[at]; });
    }
    mark_unawaited_sends(launches, graph_.meetings_);
    find_predecessors(launches, graph_.meetings_);
    for (std::uint32_t at = 0; at < launches.size(); ++at) {
      const Meeting& meeting = graph_.meetings_[launches[at].meeting];
      const auto ranks = std::span(graph_.ranks_).subspan(meeting.first_rank, meeting.size);
      graph_.places_[meeting.first_place + (std::ranges::lower_bound(ranks, rank) - ranks.begin())] = at;
    }
  }

  void add_launch(std::uint32_t rank, const Op& op, Nanos end, std::uint32_t meeting) {
    graph_.launches_[rank].push_back({op.start, std::max(op.start, end), meeting});
    // A graph's replay has no calls, so nothing puts its launches on several communicators in order.
    if (needs_order_[rank])
      calls_[rank].push_back(known(op.enqueued) && !replays_[rank] ? op.enqueued : op.start);
  }

  /// The host waits for a scalar's value, and the optimizer for an iteration's last gradients.
  void mark_background(const Loop& loop) {
    std::map<const Communicator*, const Meeting*> next_reduction;
    for (Meeting& meeting : graph_.meetings_ | std::views::reverse) {
      meeting.iteration = static_cast<std::uint32_t>(loop.at(meeting.ready - Nanos{1}));
      meeting.background = layout_.overlapped[index_of(*meeting.comm)] && meeting.iteration < loop.count() &&
                           !meeting.alone && !is_small(*meeting.op, *meeting.comm);
      if (!meeting.background || !reduces(meeting.op->function)) continue;
      const Meeting* next = std::exchange(next_reduction[meeting.comm], &meeting);
      meeting.unawaited = next != nullptr && next->iteration == meeting.iteration;
    }
  }

  const Trace& trace_;
  const Layout& layout_;
  JobGraph& graph_;
  std::vector<bool> needs_order_;  ///< By rank: its launches are not just one communicator's collectives.
  std::vector<bool> replays_;
  std::vector<std::vector<Nanos>> calls_;  ///< Beside the launches of such a rank.
  std::vector<bool> lacks_collectives_;    ///< By rank: it has no collectives to be judged by.
  std::size_t places_ = 0;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> needs_;  ///< A meeting, and one that it awaits.
};

JobGraph::JobGraph(const Trace& trace, const Matches& matches, const Layout& layout,
                   const std::optional<Loop>& loop) {
  GraphBuilder builder(trace, layout, *this);
  for (const Communicator& comm : trace.communicators) {
    if (const auto own = std::ranges::equal_range(matches.all(), &comm, {}, &Match::comm); !own.empty())
      builder.add_collectives(own);
    if (const auto own = std::ranges::equal_range(matches.messages(), &comm, {}, &MessagePair::comm);
        !own.empty())
      builder.add_messages(own);
  }
  builder.finish(loop);
}

LaunchPlace JobGraph::last_of(std::uint32_t rank) const {
  constexpr std::size_t kMostAtOnce = 64;
  const std::span<const RankLaunch> all = launches(rank);
  const auto latest = all.last(std::min(kMostAtOnce, all.size()));
  return {rank,
          static_cast<std::uint32_t>(&*std::ranges::max_element(latest, {}, &RankLaunch::end) - all.data())};
}

void JobGraph::add_barrier(std::span<const LaunchPlace> awaited, std::span<const LaunchPlace> held) {
  HiddenBarrier barrier{{awaited.begin(), awaited.end()}};
  for (const LaunchPlace place : awaited) {
    if ((*this)[place].held)
      std::ranges::copy(barrier_before(place).awaited, std::back_inserter(barrier.awaited));
  }
  barrier.last =
      std::ranges::max(barrier.awaited, {}, [this](LaunchPlace place) { return own_free_from(place); });
  for (const LaunchPlace place : held) {
    launches_[place.rank][place.at].held = true;
    barrier_of_[place] = barriers_.size();
  }
  barriers_.push_back(std::move(barrier));
}

}  // namespace collsight
