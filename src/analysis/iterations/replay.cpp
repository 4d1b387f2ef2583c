#include "analysis/iterations/replay.hpp"

#include <algorithm>
#include <utility>

namespace collsight {
namespace {

/// An instant as it was, and as it would have been.
struct Instant {
  Nanos was = kUnknownTime;
  Nanos now = kUnknownTime;

  void raise_to(Instant other) { *this = {std::max(was, other.was), std::max(now, other.now)}; }
};

class Replayer {
 public:
  Replayer(const JobGraph& graph, const std::optional<Loop>& loop, const Alteration& alteration,
           std::size_t first)
      : graph_(graph),
        loop_(loop),
        alteration_(alteration),
        cursors_(graph.ranks()),
        arrivals_(graph.meetings().size()) {
    if (!loop) return;
    counted_ = {loop->bounds[first], loop->bounds.back()};
    saved_at_bounds_.resize(loop->bounds.size(), kUnknownTime);
    saved_at_bounds_.front() = {};
  }

  void meet(const Meeting& meeting) {
    arrive(meeting);
    for (const std::uint32_t other : graph_.awaited(meeting)) arrive(graph_.meetings()[other]);
  }

  Replayed finish() {
    Replayed replayed;
    for (std::uint32_t rank = 0; rank < cursors_.size(); ++rank) {
      Cursor& cursor = cursors_[rank];
      leave(rank, Nanos::max());
      replayed.saved_by_rank.push_back(cursor.next == 0 ? Nanos{} : cursor.free.was - cursor.free.now);
      replayed.waiting += cursor.waited / std::ssize(cursors_);
    }
    for (std::size_t at = 1; at < saved_at_bounds_.size(); ++at) {
      if (!known(saved_at_bounds_[at])) saved_at_bounds_[at] = saved_at_bounds_[at - 1];
      replayed.times.push_back(loop_->times[at - 1] - saved_at_bounds_[at] + saved_at_bounds_[at - 1]);
    }
    return replayed;
  }

 private:
  struct OpenLaunch {
    std::uint32_t at = 0;
    Nanos start{};  ///< As it would have been.
  };
  struct Cursor {
    std::uint32_t next = 0;
    Instant free;  ///< From when its next work counts.
    Nanos waited{};
    bool busy = false;
    std::vector<OpenLaunch> open;
  };

  void arrive(const Meeting& meeting) {
    for (std::size_t number = 0; number < meeting.size; ++number) {
      const LaunchPlace place = graph_.member(meeting, number);
      start_before({place.rank, place.at + 1});
    }
  }

  void start_before(LaunchPlace place) {
    Cursor& cursor = cursors_[place.rank];
    // Errors of the clocks could make barriers wait for each other.
    if (std::exchange(cursor.busy, true)) return;
    while (cursor.next < place.at) start({place.rank, cursor.next++});
    cursor.busy = false;
  }

  Instant end_of(const HiddenBarrier& barrier) {
    const auto [end, is_new] = barrier_ends_.try_emplace(&barrier);
    for (const LaunchPlace place : is_new ? std::span(barrier.awaited) : std::span<const LaunchPlace>()) {
      start_before(place);
      if (cursors_[place.rank].next == place.at) become_free(place);
      if (const auto free = frees_.find(place); free != frees_.end()) end->second.raise_to(free->second);
    }
    return end->second;
  }

  void become_free(LaunchPlace place) {
    leave(place.rank, graph_[place].start);
    if (graph_[place].awaited) frees_.emplace(place, cursors_[place.rank].free);
  }

  void start(LaunchPlace place) {
    const RankLaunch& launch = graph_[place];
    Cursor& cursor = cursors_[place.rank];
    if (place.at == 0) cursor.free = {launch.start, launch.start};
    become_free(place);
    if (launch.held) {
      const Nanos since = cursor.free.now;
      cursor.free.raise_to(end_of(graph_.barrier_before(place)));
      if (is_counted(launch.start)) cursor.waited += cursor.free.now - since;
    }
    std::erase_if(cursor.open,
                  [&](const OpenLaunch& each) { return place.at - each.at >= JobGraph::kMostOpen; });
    const Nanos work = launch.start - cursor.free.was;
    const Nanos altered = alteration_.work ? std::max(Nanos{}, alteration_.work(place, work)) : work;
    cursor.free = {launch.start, cursor.free.now + altered};
    cursor.open.push_back({place.at, cursor.free.now});
    arrivals_[launch.meeting].raise_to(cursor.free);
  }

  /// Ends the rank's launches that were over by `time`.
  void leave(std::uint32_t rank, Nanos time) {
    Cursor& cursor = cursors_[rank];
    const Nanos began = cursor.free.now;
    Nanos waited{};
    std::erase_if(cursor.open, [&](const OpenLaunch& each) {
      const RankLaunch& launch = graph_[{rank, each.at}];
      if (launch.end > time) return false;
      const Meeting& meeting = graph_.meetings()[launch.meeting];
      Instant ready = arrivals_[launch.meeting];
      for (const std::uint32_t other : graph_.awaited(meeting)) ready.raise_to(arrivals_[other]);
      if (!meeting.binds && ready.was > launch.end) ready = {launch.start, each.start};
      const Nanos transfer = launch.end - ready.was;
      const Instant end{
          launch.end,
          ready.now + (alteration_.transfer ? alteration_.transfer(meeting, transfer) : transfer)};
      cursor.free.raise_to(end);
      if (is_counted(launch.end)) waited = std::max(waited, std::min(ready.now, end.now) - began);
      if (loop_ && rank == loop_->rank) note_end(end);
      return true;
    });
    cursor.waited += waited;
  }

  [[nodiscard]] bool is_counted(Nanos time) const { return time > counted_.first && time <= counted_.second; }

  void note_end(Instant end) {
    const auto bound = std::ranges::lower_bound(loop_->bounds, end.was);
    if (bound != loop_->bounds.begin() && bound != loop_->bounds.end())
      saved_at_bounds_[static_cast<std::size_t>(bound - loop_->bounds.begin())] = end.was - end.now;
  }

  const JobGraph& graph_;
  const std::optional<Loop>& loop_;
  const Alteration& alteration_;
  std::vector<Cursor> cursors_;
  std::vector<Instant> arrivals_;         ///< By meeting: of its last launch so far.
  std::map<LaunchPlace, Instant> frees_;  ///< Of the launches that barriers await.
  std::map<const HiddenBarrier*, Instant> barrier_ends_;
  std::pair<Nanos, Nanos> counted_;
  std::vector<Nanos> saved_at_bounds_;
};

}  // namespace

Replayed replay(const JobGraph& graph, const std::optional<Loop>& loop, const Alteration& alteration,
                std::size_t first) {
  Replayer replayer(graph, loop, alteration, first);
  for (const Meeting& meeting : graph.meetings()) replayer.meet(meeting);
  return replayer.finish();
}

}  // namespace collsight
