#include "analysis/iterations/work.hpp"

#include <algorithm>
#include <utility>

#include "analysis/iterations/barriers.hpp"
#include "analysis/iterations/disjoint_sets.hpp"
#include "base/stats/summary.hpp"

namespace collsight {
namespace {

bool are_alike(const Meeting& one, const Meeting& other) {
  const bool both_messages = one.match == nullptr && other.match == nullptr;
  return !one.alone && !other.alone && (both_messages || one.op->function == other.op->function);
}

/// If two ranks made like launches since they last met in a communicator, those are the same places in their
/// program, in whichever groups they made them.
void join_since_last(const JobGraph& graph, const Meeting& meeting, const Meeting& last, DisjointSets& sets) {
  const LaunchPlace first = graph.member(meeting, 0);
  const std::uint32_t distance = first.at - std::min(first.at, graph.member(last, 0).at);
  for (std::size_t number = 1; distance > 1 && number < meeting.size; ++number) {
    const LaunchPlace own = graph.member(meeting, number);
    if (own.at != graph.member(last, number).at + distance) continue;
    const auto ours = graph.launches(own.rank).subspan(own.at + 1 - distance, distance - 1);
    const auto theirs = graph.launches(first.rank).subspan(first.at + 1 - distance, distance - 1);
    const auto is_alike = [&graph](const RankLaunch& one, const RankLaunch& other) {
      return one.meeting == other.meeting ||
             are_alike(graph.meetings()[one.meeting], graph.meetings()[other.meeting]);
    };
    if (!std::ranges::equal(ours, theirs, is_alike)) continue;
    for (std::size_t at = 0; at < ours.size(); ++at) sets.join(ours[at].meeting, theirs[at].meeting);
  }
}

WorkSpread spread_of(std::vector<Nanos>& works) {
  const auto high = works.begin() + std::ssize(works) / 2;
  const auto quartile = works.begin() + std::ssize(works) / 4;
  std::ranges::nth_element(works, high);
  std::nth_element(works.begin(), quartile, high);
  return {*std::min_element(works.begin(), quartile + 1),
          *quartile,
          works.size() % 2 == 1 ? *high : *std::max_element(quartile, high),
          *high,
          std::accumulate(works.begin(), works.end(), Nanos{}) / std::ssize(works),
          *std::max_element(high, works.end())};
}

}  // namespace

/// Data-parallel collectives run beside the next layers' work. A rank that waits in one is then seen to work
/// less than the rank that it waits for, though both did the same.
class HiddenWork {
 public:
  explicit HiddenWork(WorkTable& table) : table_(table), ranks_(table.graph_.ranks()) {}

  /// True if any of them may have hidden work.
  bool add(std::span<const LaunchPlace> places) {
    const JobGraph& graph = table_.graph_;
    LaunchPlace busiest = places.front();
    rooms_.clear();
    Nanos room_of_busiest{};
    for (const LaunchPlace place : places) {
      rooms_.push_back(room_before(place));
      if (graph.work(place) < graph.work(busiest)) continue;
      busiest = place;
      room_of_busiest = rooms_.back();
    }
    bool hides = false;
    for (std::size_t at = 0; at < places.size(); ++at) {
      if (rooms_[at] > Nanos{}) hides |= settle(places[at], rooms_[at], graph.work(busiest), room_of_busiest);
    }
    return hides;
  }

 private:
  /// A launch that begins within this of another's end was queued behind it.
  static constexpr Nanos kQueued = std::chrono::microseconds{200};

  struct RankState {
    Nanos room{};                   ///< Time in background launches that its work may have filled.
    std::array<double, 5> paces{};  ///< Its work over the busiest rank's, where that was last seen.
    std::size_t seen = 0;
  };

  Nanos room_before(LaunchPlace place) {
    const JobGraph& graph = table_.graph_;
    const bool in_background = graph.meeting_of(place).background;
    RankState& own = ranks_[place.rank];
    if (!table_.follows_background(place)) {
      if (in_background) own = {};
      return {};
    }
    const RankLaunch* launch = &graph[place];
    const Nanos room =
        (in_background ? own.room : Nanos{}) + graph.free_from(place) - (launch - launch->after)->start;
    const RankLaunch* other = launch - launch->also_after;
    if (launch->also_after == 0 || graph.meetings()[other->meeting].background) return room;
    const Nanos since_blocked = graph.free_from(place) - other->end;
    return in_background ? std::min(room, since_blocked) : since_blocked;
  }

  bool settle(LaunchPlace place, Nanos all_room, Nanos most, Nanos room_of_busiest) {
    RankState of_one_launch;
    RankState& own = table_.graph_.meeting_of(place).background ? ranks_[place.rank] : of_one_launch;
    const Nanos seen = table_.graph_.work(place);
    const Nanos room = std::max(Nanos{}, all_room - room_of_busiest);
    Nanos hidden = std::min(room, most - seen);
    // Where even a transfer hid all its work, the room that it had bounds its pace.
    if (seen >= kQueued || (own.seen == 0 && seen + hidden + kQueued < most)) {
      own.paces.at(own.seen++ % own.paces.size()) =
          share(seen + hidden + room_of_busiest, most + room_of_busiest);
    } else if (own.seen > 0) {
      // Once a quick rank is a whole layer ahead, all its work is hidden. It goes on at the pace that it had.
      const auto known_paces = std::span(own.paces).first(std::min(own.seen, own.paces.size()));
      const double pace = lower_median(std::vector(known_paces.begin(), known_paces.end()));
      hidden = std::clamp(scaled(most + room_of_busiest, pace) - room_of_busiest - seen, Nanos{}, hidden);
    }
    own.room = seen >= kQueued ? Nanos{} : all_room - hidden;
    if (hidden == Nanos{}) return false;
    std::vector<float>& all = table_.hidden_[place.rank];
    all.resize(table_.graph_.launches(place.rank).size());
    all[place.at] = static_cast<float>(to_us(hidden));
    table_.all_hidden_ += hidden / std::ssize(ranks_);
    return true;
  }

  WorkTable& table_;
  std::vector<RankState> ranks_;
  std::vector<Nanos> rooms_;
};

WorkTable::WorkTable(JobGraph& graph, const std::optional<Loop>& loop)
    : graph_(graph), hidden_(graph.ranks()) {
  group_meetings();
  HiddenWork hidden(*this);
  std::vector<LaunchPlace> places;
  for (const PeerWork& peers : all_) {
    list(peers, places);
    find_barrier(places, graph);
  }
  find_barriers_across_stages(graph);
  std::vector<Nanos> works;
  for (PeerWork& peers : all_) {
    list(peers, places);
    const bool hides = hidden.add(places);
    const Meeting& meeting = graph.meeting_of(places.front());
    const bool sets_up =
        loop && loop->first_steady > 0 && !meeting.alone && meeting.ready <= loop->bounds[loop->first_steady];
    peers.iteration = meeting.iteration;
    peers.compared =
        places.size() > 1 && meeting.earlier() > 0 && !sets_up &&
        std::ranges::none_of(places, [&graph](LaunchPlace place) { return graph[place].after == 0; });
    works.clear();
    for (const LaunchPlace place : places) works.push_back(graph.work(place));
    peers.seen = peers.whole = spread_of(works);
    if (!hides) continue;
    for (std::size_t at = 0; at < places.size(); ++at) works[at] = of(places[at]);
    peers.whole = spread_of(works);
  }
}

void WorkTable::group_meetings() {
  const std::span<const Meeting> meetings = graph_.meetings();
  DisjointSets sets(meetings.size());
  std::map<std::uint32_t, const Meeting*> last_of_ranks;
  for (const Meeting& meeting : meetings) {
    for (const std::uint32_t other : graph_.awaited(meeting)) {
      if (meeting.with_peers) sets.join(static_cast<std::size_t>(&meeting - meetings.data()), other);
    }
    if (meeting.size < 2) continue;
    if (const Meeting* last = std::exchange(last_of_ranks[meeting.first_rank], &meeting))
      join_since_last(graph_, meeting, *last, sets);
  }
  std::vector<std::uint32_t> sizes(meetings.size());
  for (std::size_t at = 0; at < meetings.size(); ++at) ++sizes[sets.leader(at)];
  of_meeting_.resize(meetings.size());
  std::uint32_t first = 0;
  for (std::size_t at = 0; at < meetings.size(); ++at) {
    if (sizes[at] == 0) continue;
    of_meeting_[at] = static_cast<std::uint32_t>(all_.size());
    all_.push_back({.first = std::exchange(first, first + sizes[at])});
  }
  members_.resize(meetings.size());
  for (std::uint32_t at = 0; at < meetings.size(); ++at) {
    PeerWork& peers = all_[of_meeting_[at] = of_meeting_[sets.leader(at)]];
    members_[peers.first + peers.size++] = at;
  }
}

void WorkTable::list(const PeerWork& peers, std::vector<LaunchPlace>& places) const {
  places.clear();
  for (const std::uint32_t number : std::span(members_).subspan(peers.first, peers.size)) {
    const Meeting& meeting = graph_.meetings()[number];
    for (std::size_t at = 0; at < meeting.size; ++at) places.push_back(graph_.member(meeting, at));
  }
}

bool WorkTable::follows_background(LaunchPlace place) const {
  if (graph_[place].after == 0 || graph_[place].held) return false;
  const Meeting& earlier = graph_.meeting_of({place.rank, place.at - graph_[place].after});
  // The optimizer needs all gradients.
  return earlier.background && earlier.iteration == graph_.meeting_of(place).iteration;
}

}  // namespace collsight
