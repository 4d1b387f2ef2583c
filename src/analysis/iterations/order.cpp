#include "analysis/iterations/order.hpp"

#include <algorithm>
#include <set>

namespace collsight {
namespace {

/// Rounded times, and stamps on two streams, can put a start this far before the end that it waited for.
constexpr Nanos kMostOverlap = std::chrono::microseconds{200};
constexpr std::uint32_t kFurthestBack = 255;

struct EarlierEvent {
  Nanos time = kUnknownTime;
  std::uint32_t at = 0;
  bool is_start = false;
};

struct OpenLaunch {
  std::uint32_t at = 0;
  bool passed_on = false;
  EarlierEvent event;
};

class PredecessorFinder {
 public:
  PredecessorFinder(std::span<RankLaunch> launches, std::span<const Meeting> meetings)
      : launches_(launches), meetings_(meetings) {}

  void add(std::uint32_t at) {
    RankLaunch& launch = launches_[at];
    const Meeting& own = meetings_[launch.meeting];
    EarlierEvent last;
    for (OpenLaunch& each : open_) {
      each.event = event_of(each.at, launch);
      if (known(each.event.time) && each.event.time >= last.time) last = each.event;
    }
    EarlierEvent second;
    std::erase_if(open_, [&](OpenLaunch& each) {
      if (!known(each.event.time) || each.event.is_start) return at - each.at >= kFurthestBack;
      if (each.at != last.at && !each.passed_on && each.event.time > second.time) second = each.event;
      // What a launch followed, later ones follow through it. One in the background leads only to its own.
      const auto leads_from_it = [&](const Meeting& later) {
        return !later.background || later.comm == meeting_at(each.at).comm;
      };
      const bool is_outdated =
          each.passed_on && each.at != last.at && !last.is_start && leads_from_it(meeting_at(last.at));
      each.passed_on |= leads_from_it(own);
      return is_outdated || at - each.at >= kFurthestBack;
    });
    open_.push_back({at});
    if (!known(last.time)) return;
    // Such a send comes when the work before it is done, unless it is queued behind the last.
    launch.also_only_bounds = own.only_sends && own.background && meeting_at(last.at).comm == own.comm &&
                              known(second.time) && launch.start - last.time > kMostOverlap;
    if (launch.also_only_bounds) std::swap(last, second);
    launch.after = static_cast<std::uint8_t>(at - last.at);
    launch.after_start = last.is_start;
    launches_[last.at].start_is_followed |= last.is_start;
    if (known(second.time)) launch.also_after = static_cast<std::uint8_t>(at - second.at);
    for (std::uint32_t between = last.at + 1; between < at && !own.background; ++between)
      launches_[between].beside |= meeting_at(between).background;
  }

 private:
  [[nodiscard]] const Meeting& meeting_at(std::uint32_t at) const { return meetings_[launches_[at].meeting]; }

  /// Its end or else its start, if `later` may have followed that.
  EarlierEvent event_of(std::uint32_t at, const RankLaunch& later) {
    RankLaunch& launch = launches_[at];
    const Meeting& own = meetings_[launch.meeting];
    const Meeting& theirs = meetings_[later.meeting];
    if (own.unawaited && own.comm != theirs.comm) return {};
    if (launch.end - later.start <= std::min(kMostOverlap, (launch.end - launch.start) / 10))
      return {launch.end = std::min(launch.end, later.start), at};
    const bool shows_progress = launch.start <= later.start && (!own.background || theirs.background);
    return shows_progress ? EarlierEvent{launch.start, at, true} : EarlierEvent{};
  }

  std::span<RankLaunch> launches_;
  std::span<const Meeting> meetings_;
  std::vector<OpenLaunch> open_;  ///< Those that a further launch may follow.
};

}  // namespace

void mark_unawaited_sends(std::span<const RankLaunch> launches, std::span<Meeting> meetings) {
  std::set<const Communicator*> unawaited;
  for (std::size_t at = 1; at < launches.size(); ++at) {
    const Meeting& send = meetings[launches[at - 1].meeting];
    if (send.only_sends && meetings[launches[at].meeting].comm != send.comm &&
        launches[at].start + kMostOverlap < launches[at - 1].end)
      unawaited.insert(send.comm);
  }
  for (const RankLaunch& launch : unawaited.empty() ? launches.first(0) : launches) {
    Meeting& send = meetings[launch.meeting];
    if (send.only_sends && unawaited.contains(send.comm)) send.background = send.unawaited = true;
  }
}

void find_predecessors(std::span<RankLaunch> launches, std::span<const Meeting> meetings) {
  PredecessorFinder finder(launches, meetings);
  for (std::uint32_t at = 0; at < launches.size(); ++at) finder.add(at);
}

}  // namespace collsight
