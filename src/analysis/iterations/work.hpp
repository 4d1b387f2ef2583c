// Holds each rank's work against that of its peers: the ranks of its stage, at the same place in the program.
// A rank's work is timed on its own clock, so no clock's error can make it seem slow.
#pragma once

#include "analysis/iterations/graph.hpp"

namespace collsight {

struct WorkSpread {
  Nanos least{};
  Nanos quartile{};  ///< The first.
  Nanos low{};       ///< The two in the middle, which are the same where the number is odd.
  Nanos high{};
  Nanos mean{};
  Nanos most{};

  /// The median of the other ranks' work, for a rank with this much.
  [[nodiscard]] Nanos usual_beside(Nanos own) const { return own > low ? low : high; }
};

/// The launches of peers at one place in the program, with the work before them.
struct PeerWork {
  std::uint32_t first = 0;  ///< Among the members of all.
  std::uint32_t size = 0;   ///< In meetings.
  std::uint32_t iteration = 0;
  bool compared = false;  ///< It has several ranks, and is no part of the warm-up.
  WorkSpread seen;        ///< Of `JobGraph::work`.
  WorkSpread whole;       ///< Of `WorkTable::of`.
};

class WorkTable {
 public:
  /// Adds to the graph the barriers that peers show.
  WorkTable(JobGraph& graph, const std::optional<Loop>& loop);

  /// In the order of time.
  [[nodiscard]] std::span<const PeerWork> all() const { return all_; }
  [[nodiscard]] const PeerWork& peers_of(LaunchPlace place) const {
    return all_[of_meeting_[graph_[place].meeting]];
  }
  void list(const PeerWork& peers, std::vector<LaunchPlace>& places) const;

  /// A rank that goes on working while it waits is seen to work less than it does. This adds what it may have
  /// done meanwhile, up to its peers' work, so that a wait which work may have hidden costs nothing.
  [[nodiscard]] Nanos of(LaunchPlace place) const { return graph_.work(place) + hidden(place); }
  [[nodiscard]] Nanos hidden(LaunchPlace place) const {
    return hidden_[place.rank].empty() ? Nanos{} : from_us(hidden_[place.rank][place.at]);
  }
  /// Of the mean rank, in the whole run.
  [[nodiscard]] Nanos all_hidden() const { return all_hidden_; }
  /// Whether work may have gone on beside the launch that this one followed.
  [[nodiscard]] bool follows_background(LaunchPlace place) const;

 private:
  friend class HiddenWork;

  void group_meetings();

  const JobGraph& graph_;
  std::vector<PeerWork> all_;
  Nanos all_hidden_{};
  std::vector<std::uint32_t> members_;
  std::vector<std::uint32_t> of_meeting_;
  std::vector<std::vector<float>>
      hidden_;  ///< In microseconds, beside a rank's launches; empty if it has none.
};

}  // namespace collsight
