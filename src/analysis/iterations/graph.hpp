// A run as a graph. Each rank works, launches a communication kernel, and works again; a kernel ends some
// time after the last of those that it needs has begun. Only ops whose peers are timed too are in it.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "analysis/iterations/layout.hpp"

namespace collsight {

/// One rank's part in a collective, or its sends and receives of one kernel.
struct RankLaunch {
  Nanos start{};
  Nanos end{};
  std::uint32_t meeting = 0;
  std::uint8_t after = 0;             ///< How many launches back is the one that it followed; 0 for none.
  std::uint8_t also_after = 0;        ///< And another, whose end came sooner.
  bool after_start : 1 = false;       ///< It followed that one's start, and not its end.
  bool also_only_bounds : 1 = false;  ///< Its work did not wait for that other one.
  bool start_is_followed : 1 = false;
  bool beside : 1 = false;  ///< The work before it is part of that before a later launch.
  bool held : 1 = false;    ///< By a barrier.
};

struct LaunchPlace {
  std::uint32_t rank = 0;  ///< An index into the trace's.
  std::uint32_t at = 0;    ///< Among that rank's launches.

  auto operator<=>(const LaunchPlace&) const = default;
};

/// A wait among ranks that was not recorded. See barriers.hpp.
struct HiddenBarrier {
  std::vector<LaunchPlace> awaited;
  LaunchPlace last;  ///< Of those.
};

/// The launches of one collective that belong to one pipeline stage, or one launch of sends and receives.
struct Meeting {
  const Communicator* comm = nullptr;
  const Op* op = nullptr;           ///< One of them.
  const Match* match = nullptr;     ///< Null for sends and receives.
  const Member* partner = nullptr;  ///< The other end of `op`, for those.
  Nanos arrival = kUnknownTime;     ///< Of the last of its own launches.
  Nanos ready = kUnknownTime;       ///< When those that it awaits had arrived too.
  std::uint32_t first_place = 0;
  std::uint32_t first_rank = 0;
  std::uint32_t size = 0;
  std::uint32_t first_awaited = 0;
  std::uint32_t awaits = 0;
  std::uint32_t iteration = 0;  ///< As `Loop::at` gives it.
  Role role = Role::unknown;
  bool background = false;  ///< Its ranks may go on working beside it.
  /// Nothing on another communicator waits for it: gradients of which more follow, or a send left to itself.
  bool unawaited = false;
  bool only_sends = false;
  bool with_peers = false;  ///< Of messages: its work can be held against that at their other ends.
  bool binds = true;        ///< No rank can leave before all are there, even if clocks make it seem so.
  bool alone = false;       ///< Its ends are unknown, and its host's clock is not tied to the others'.

  /// How many of its kind came before it. The first makes connections and loads kernels.
  [[nodiscard]] std::size_t earlier() const { return match != nullptr ? match->earlier_of_kind : op->seq; }
  /// Whether that launch of it had to wait until it was `ready`. A small send, say, can end before.
  [[nodiscard]] bool holds(const RankLaunch& launch) const { return binds || ready <= launch.end; }
};

class JobGraph {
 public:
  JobGraph(const Trace& trace, const Matches& matches, const Layout& layout, const std::optional<Loop>& loop);

  /// By `ready`, so that each comes after all that it depends on.
  [[nodiscard]] std::span<const Meeting> meetings() const { return meetings_; }
  [[nodiscard]] std::size_t ranks() const { return launches_.size(); }
  /// In the order of their calls.
  [[nodiscard]] std::span<const RankLaunch> launches(std::size_t rank) const { return launches_[rank]; }
  [[nodiscard]] const RankLaunch& operator[](LaunchPlace place) const {
    return launches_[place.rank][place.at];
  }
  [[nodiscard]] const Meeting& meeting_of(LaunchPlace place) const {
    return meetings_[(*this)[place].meeting];
  }

  [[nodiscard]] LaunchPlace member(const Meeting& meeting, std::size_t number) const {
    return {ranks_[meeting.first_rank + number], places_[meeting.first_place + number]};
  }
  /// Indices of the other meetings whose arrival it needs.
  [[nodiscard]] std::span<const std::uint32_t> awaited(const Meeting& meeting) const {
    return std::span(awaited_).subspan(meeting.first_awaited, meeting.awaits);
  }

  /// When the work that led up to a launch began.
  [[nodiscard]] Nanos free_from(LaunchPlace place) const {
    return own_free_from((*this)[place].held ? barrier_before(place).last : place);
  }
  /// The same, as far as the rank's own launches show.
  [[nodiscard]] Nanos own_free_from(LaunchPlace place) const {
    const RankLaunch* own = &(*this)[place];
    const RankLaunch* earlier = own - own->after;
    return own->after == 0 || own->after_start ? earlier->start : earlier->end;
  }
  [[nodiscard]] Nanos work(LaunchPlace place) const { return (*this)[place].start - free_from(place); }
  /// When it stopped waiting for others.
  [[nodiscard]] Nanos waited_until(const RankLaunch& launch) const {
    const Meeting& meeting = meetings_[launch.meeting];
    return meeting.holds(launch) ? std::min(meeting.ready, launch.end) : launch.start;
  }

  /// The `held` launches came after all the `awaited` ranks were free for theirs.
  void add_barrier(std::span<const LaunchPlace> awaited, std::span<const LaunchPlace> held);
  /// The launch is `held`.
  [[nodiscard]] const HiddenBarrier& barrier_before(LaunchPlace place) const {
    return barriers_[barrier_of_.at(place)];
  }

  /// The one that ended last, of a rank that has any.
  [[nodiscard]] LaunchPlace last_of(std::uint32_t rank) const;

 private:
  friend class GraphBuilder;

  std::vector<Meeting> meetings_;
  std::vector<std::vector<RankLaunch>> launches_;
  std::vector<std::uint32_t> ranks_;
  std::vector<std::uint32_t> places_;
  std::vector<std::uint32_t> awaited_;
  std::vector<HiddenBarrier> barriers_;
  std::map<LaunchPlace, std::size_t> barrier_of_;
};

/// Goes back from a rank's last launch, each time to the one that it followed. With the work between them,
/// they fill the rank's time. `visit` is also told whether the launch took time there, or only marks a
/// moment.
template <class Visit>
void for_each_holdup(const JobGraph& graph, std::uint32_t rank, const Visit& visit) {
  if (graph.launches(rank).empty()) return;
  bool to_its_end = true;
  for (LaunchPlace place = graph.last_of(rank);; place.at -= std::max<std::uint32_t>(1, graph[place].after)) {
    visit(place, to_its_end);
    to_its_end = graph[place].after > 0 && !graph[place].after_start;
    if (place.at == 0) return;
  }
}

}  // namespace collsight
