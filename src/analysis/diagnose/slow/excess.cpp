#include "analysis/diagnose/slow/excess.hpp"

#include <algorithm>
#include <utility>

#include "base/stats/summary.hpp"

namespace collsight {
namespace {

using std::chrono::microseconds;

/// Healthy ranks differ by this much through launch and wake-up times alone.
constexpr Nanos kLeastLag = microseconds{200};
/// How long the driver lets one process's kernel run while another process's waits.
constexpr Nanos kTimeSlice = microseconds{2500};
/// A late rank stands out from the ordinary scatter: this many times the gap from first quartile to median.
constexpr int kLeastScatters = 4;
constexpr std::size_t kFewestForScatter = 8;
constexpr std::size_t kWarmUpRounds = 3;
/// A late call explains a lag from which it differs by no more than one part in this many.
constexpr int kCallLagTolerance = 4;

class ExcessFinder {
 public:
  explicit ExcessFinder(const JobModel& model) : model_(model), graph_(model.graph) {
    excess_.charges.resize(graph_.ranks());
    excess_.least_lag = kLeastLag + (processes_on_a_gpu(model.trace) - 1) * kTimeSlice;
    excess_.unseen = model.unseen.unsampled();
  }

  void compare(const PeerWork& peers) {
    ++excess_.comparisons;
    model_.work.list(peers, places_);
    // Only a replay can tell what a wait cost that work may have hidden.
    const WorkSpread& spread = model_.is_whole ? peers.seen : peers.whole;
    Nanos least = excess_.least_lag;
    if (places_.size() >= kFewestForScatter)
      least = std::max(least, kLeastScatters * (spread.low - spread.quartile));
    if (spread.most - spread.low < least) return;
    const auto work_of = [this](LaunchPlace place) {
      return model_.is_whole ? graph_.work(place) : model_.work.of(place);
    };
    const LaunchPlace typical = *std::ranges::find(places_, spread.low, work_of);
    std::erase_if(places_, [&](LaunchPlace place) {
      return work_of(place) - spread.low < least || graph_[place].beside;
    });
    const UnseenTime usual = unseen_before(typical);
    Nanos unexplained{};
    for (const LaunchPlace late : places_)
      unexplained = std::max(unexplained, charge(late, work_of(late) - spread.low, usual));
    const Meeting& meeting = graph_.meeting_of(typical);
    excess_.unseen = std::max(excess_.unseen, unexplained_[meeting.comm] += weight_of(meeting) * unexplained);
  }

  void add_scatter(const Meeting& meeting) {
    excess_.within_hosts_only |= meeting.alone;
    if (meeting.size < 2 || !model_.work.peers_of(graph_.member(meeting, 0)).compared) return;
    Nanos first = meeting.arrival;
    for (std::size_t at = 0; at < meeting.size; ++at)
      first = std::min(first, graph_[graph_.member(meeting, at)].start);
    if (meeting.arrival - first < kLeastScatters * excess_.least_lag) return;
    Nanos& total = scattered_[meeting.first_rank] += weight_of(meeting) * (meeting.arrival - first);
    excess_.scattered = std::max(excess_.scattered, total);
  }

  ExcessWork take() {
    for (std::vector<Charge>& charges : excess_.charges) std::ranges::stable_sort(charges, {}, &Charge::time);
    return std::move(excess_);
  }

 private:
  [[nodiscard]] int weight_of(const Meeting& meeting) const {
    return meeting.match != nullptr ? meeting.match->stands_for : model_.matches.sample();
  }

  [[nodiscard]] UnseenTime unseen_before(LaunchPlace place) const {
    const Meeting& meeting = graph_.meeting_of(place);
    return model_.unseen.between({place.rank, graph_.free_from(place), graph_[place].start, meeting.comm,
                                  meeting.partner, places_.size() == 1});
  }

  /// How long after the median of its own meeting's ranks a launch began.
  [[nodiscard]] Nanos lag_of(LaunchPlace place) {
    const Meeting& meeting = graph_.meeting_of(place);
    if (std::exchange(timed_meeting_, &meeting) != &meeting) {
      std::vector<Nanos> starts;
      for (std::size_t at = 0; at < meeting.size; ++at)
        starts.push_back(graph_[graph_.member(meeting, at)].start);
      typical_start_ = lower_median(std::move(starts));
    }
    return graph_[place].start - typical_start_;
  }

  /// Charges what is proven of `seeming`. If that is nothing, gives what may only have been an unseen wait.
  Nanos charge(LaunchPlace late, Nanos seeming, const UnseenTime& usual) {
    const Meeting& meeting = graph_.meeting_of(late);
    const UnseenTime own = unseen_before(late);
    // Without a replay, work is known to have cost something only if it made the rank late. After an untimed
    // collective that all left together, nothing else is known at all.
    if (meeting.size > 1 && (own.evened || !model_.is_whole)) seeming = std::min(seeming, lag_of(late));
    Nanos proven = std::min(seeming, seeming - own.at_most + usual.at_least);
    // A call that is as late as the rank explains the lag, whatever followed it.
    if (std::chrono::abs(own.call_lag - seeming) <= seeming / kCallLagTolerance)
      proven = std::max(proven, std::min(own.call_lag, seeming));
    if (proven < excess_.least_lag) return seeming >= excess_.least_lag ? seeming : Nanos{};
    excess_.charges[late.rank].push_back({.time = graph_[late].start - proven,
                                          .amount = proven,
                                          .early = meeting.earlier() < kWarmUpRounds,
                                          .stands_for = weight_of(meeting),
                                          .launch = late.at});
    return {};
  }

  const JobModel& model_;
  const JobGraph& graph_;
  ExcessWork excess_;
  std::vector<LaunchPlace> places_;
  std::map<const Communicator*, Nanos> unexplained_;
  std::map<std::uint32_t, Nanos> scattered_;  ///< By the ranks that meet.
  const Meeting* timed_meeting_ = nullptr;
  Nanos typical_start_{};
};

}  // namespace

ExcessWork find_excess_work(const JobModel& model) {
  ExcessFinder finder(model);
  for (const PeerWork& peers : model.work.all()) {
    if (peers.compared) finder.compare(peers);
  }
  for (const Meeting& meeting : model.graph.meetings()) finder.add_scatter(meeting);
  return finder.take();
}

}  // namespace collsight
