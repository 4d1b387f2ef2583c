#include "analysis/diagnose/slow/blame.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "analysis/matching/unseen.hpp"
#include "base/transformed.hpp"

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
/// The stages of a pipeline differ by design, so messages judge only a rank with fewer collectives than this.
constexpr std::size_t kEnoughCollectives = 8;
constexpr std::size_t kWarmUpRounds = 3;
/// A late call explains a lag from which it differs by no more than one part in this many.
constexpr int kCallLagTolerance = 4;
constexpr int kNobody = -1;

/// A rank's running totals.
struct Totals {
  Nanos worked{};  ///< Outside every collective.
  Nanos waited{};
};

struct History {
  struct PastWait {
    Nanos time{};
    Nanos amount{};
    int culprit = kNobody;
  };
  Totals totals;
  Nanos busy_until = kUnknownTime;
  std::array<PastWait, 8> waits{};  ///< The latest that someone was to blame for.
  std::size_t wait_count = 0;
  std::size_t collectives = 0;

  /// Who cost it most after `time`.
  [[nodiscard]] int culprit_since(Nanos time) const {
    PastWait worst;
    for (const PastWait& one : waits) {
      PastWait sum{.culprit = one.culprit};
      for (const PastWait& each : waits)
        sum.amount += each.culprit == one.culprit && each.time > time ? each.amount : Nanos{};
      if (sum.amount > worst.amount) worst = sum;
    }
    return worst.culprit;
  }
};

struct Arrival {
  std::size_t rank = 0;
  Nanos start{};
  Nanos end{};
  const Member* partner = nullptr;  ///< The other end of a message.
  Nanos left_last{};                ///< When it left the group's last meeting.
  Totals since_last{};
  Totals beyond_typical{};  ///< Of a late rank: what it is proven to have worked and waited longer.
};

struct Meeting {
  Nanos time;
  const Match* match = nullptr;
  const MessagePair* pair = nullptr;
};

class Blamer {
 public:
  Blamer(const Trace& trace, const Matches& matches)
      : trace_(trace),
        unseen_(trace, matches),
        sample_(matches.sample()),
        histories_(trace.ranks.size()),
        least_lag_(kLeastLag + (processes_on_a_gpu(trace) - 1) * kTimeSlice) {
    blame_.charges.resize(trace.ranks.size());
    blame_.costs.resize(trace.ranks.size());
    blame_.least_lag = least_lag_;
    blame_.unseen = unseen_.unsampled();
    blame_.seen_and_unseen = unseen_.run_time();
    std::map<const Communicator*, std::size_t> steady;
    for (const Match* match : matches.steady()) ++steady[match->comm];
    for (const auto& [comm, count] : steady) {
      for (const Member& member : comm->members) {
        if (comm->members.size() > 1) histories_[trace_.index_of(member.rank)].collectives += count;
      }
    }
  }

  void meet(const Match& match) {
    if (!groups_of_.contains(match.comm))
      groups_of_[match.comm] = {add_group(*match.comm, everyone(*match.comm)), hosts_apart(*match.comm)};
    stands_for_ = match.stands_for;
    const auto& [whole, hosts] = groups_of_[match.comm];
    const bool apart = !hosts.empty() && (match.any->flags & kEndsEarly) != 0;
    blame_.within_hosts_only |= apart;
    for (const std::size_t group : apart ? std::span(hosts) : std::span(&whole, 1)) {
      arrivals_.clear();
      for (std::size_t at = 0; at < places_[group].size(); ++at) {
        const std::size_t place = places_[group][at];
        const Op& op = *match.ops[place];
        arrivals_.push_back(
            {blame_.groups[group].ranks[at], op.start, match.comm->members[place].kernel_end(op)});
      }
      settle(group, match.earlier_of_kind, true);
    }
  }

  void meet(const MessagePair& pair) {
    const auto place = [&pair](const Member* member) {
      return static_cast<std::size_t>(member - pair.comm->members.data());
    };
    const auto [found, is_new] = group_of_pair_.try_emplace({pair.sender, pair.receiver});
    if (is_new) found->second = add_group(*pair.comm, {place(pair.sender), place(pair.receiver)});
    const std::size_t group = found->second;
    const std::vector<std::size_t>& ranks = blame_.groups[group].ranks;
    arrivals_ = {{ranks[0], pair.send->start, pair.sender->kernel_end(*pair.send), pair.receiver},
                 {ranks[1], pair.receive->start, pair.receiver->kernel_end(*pair.receive), pair.sender}};
    stands_for_ = sample_;
    settle(group, pair.send->seq, histories_[ranks[0]].collectives < kEnoughCollectives);
  }

  Blame take() {
    for (std::vector<Charge>& charges : blame_.charges) std::ranges::stable_sort(charges, {}, &Charge::time);
    return std::move(blame_);
  }

 private:
  struct LastMeeting {
    Nanos time = kUnknownTime;
    std::vector<Totals> totals;
    std::vector<Nanos> ends;
  };

  static std::vector<std::size_t> everyone(const Communicator& comm) {
    std::vector<std::size_t> places(comm.members.size());
    std::iota(places.begin(), places.end(), 0);
    return places;
  }

  std::size_t add_group(const Communicator& comm, std::vector<std::size_t> places) {
    Group& group = blame_.groups.emplace_back(Group{&comm});
    for (const std::size_t place : places) group.ranks.push_back(trace_.index_of(comm.members[place].rank));
    last_meetings_.push_back(
        {.totals = std::vector<Totals>(places.size()), .ends = std::vector<Nanos>(places.size())});
    places_.push_back(std::move(places));
    return places_.size() - 1;
  }

  /// Where collectives do not tie the hosts' clocks together, a rank can still be held against its own
  /// host's.
  std::vector<std::size_t> hosts_apart(const Communicator& comm) {
    std::map<std::size_t, std::vector<std::size_t>> by_clock;
    for (const std::size_t place : everyone(comm))
      by_clock[trace_.ranks[trace_.index_of(comm.members[place].rank)].clock].push_back(place);
    const auto is_loose = [this](const auto& host) { return trace_.clocks[host.first].loose(); };
    if (by_clock.size() < 2 || std::none_of(by_clock.begin(), by_clock.end(), is_loose)) return {};
    return transformed(by_clock, [&](const auto& host) { return add_group(comm, host.second); });
  }

  void arrive(const LastMeeting& last) {
    for (std::size_t at = 0; at < arrivals_.size(); ++at) {
      Arrival& arrival = arrivals_[at];
      History& history = histories_[arrival.rank];
      if (known(history.busy_until))
        history.totals.worked += std::max(Nanos{}, arrival.start - history.busy_until);
      history.busy_until = std::max(history.busy_until, arrival.end);
      arrival.left_last = last.ends[at];
      arrival.since_last = {history.totals.worked - last.totals[at].worked,
                            history.totals.waited - last.totals[at].waited};
    }
  }

  /// Leaves in `order_` the ranks that came clearly after the typical one, the last first, and gives that
  /// one.
  const Arrival& find_late(Group& group) {
    const auto earlier = [](const Arrival* a, const Arrival* b) { return a->start < b->start; };
    order_.clear();
    for (Arrival& arrival : arrivals_) order_.push_back(&arrival);
    const auto middle = order_.begin() + (std::ssize(order_) - 1) / 2;
    std::nth_element(order_.begin(), middle, order_.end(), earlier);
    const Arrival& typical = **middle;
    Nanos least = least_lag_;
    std::size_t late = 0;
    for (auto each = middle; each != order_.end(); ++each)
      late += (*each)->start - typical.start >= least ? 1 : 0;
    if (late > 0 && order_.size() >= kFewestForScatter) {
      const auto quartile = order_.begin() + std::ssize(order_) / 4;
      std::nth_element(order_.begin(), quartile, middle, earlier);
      least = std::max(least, kLeastScatters * (typical.start - (*quartile)->start));
    }
    Nanos unjudged{};
    std::erase_if(order_, [&](const Arrival* each) {
      if (each->start - typical.start < least) return true;
      const std::optional<Nanos> error =
          clock_error(trace_, trace_.ranks[each->rank], trace_.ranks[typical.rank]);
      if (error && each->start - typical.start >= least_lag_ + *error) return false;
      unjudged = std::max(unjudged, each->start - typical.start);
      return true;
    });
    blame_.unjudged = std::max(blame_.unjudged, group.unjudged += stands_for_ * unjudged);
    std::sort(order_.rbegin(), order_.rend(), earlier);
    return typical;
  }

  /// Sets what is proven of the late ranks, and takes out those that may only have waited unseen.
  void prove_lateness(Group& group, const Arrival& typical) {
    const auto unseen_of = [&](const Arrival& each) {
      return unseen_.between(
          {each.rank, each.left_last, each.start, group.comm, each.partner, order_.size() == 1});
    };
    const UnseenTime usual = order_.empty() ? UnseenTime{} : unseen_of(typical);
    std::vector<Arrival*> proven;
    Nanos unexplained{};
    for (Arrival* late : order_) {
      const Nanos lag = late->start - typical.start;
      const UnseenTime own = unseen_of(*late);
      Totals& more = late->beyond_typical;
      more = {late->since_last.worked - typical.since_last.worked,
              late->since_last.waited - typical.since_last.waited};
      if (own.evened && usual.evened) more = {lag - (own.seen - usual.seen), own.seen - usual.seen};
      const Nanos if_all_was_work = std::min(more.worked, lag);
      more.worked -= own.at_most - usual.at_least;
      // A call that is as late as the rank explains the lag, whatever followed it.
      if (std::chrono::abs(own.call_lag - lag) <= lag / kCallLagTolerance)
        more.worked = std::max(more.worked, std::min(own.call_lag, if_all_was_work));
      const Nanos doubtful = if_all_was_work - std::max(Nanos{}, more.worked);
      if (doubtful >= least_lag_ && std::max(more.worked, more.waited) < least_lag_) {
        unexplained = std::max(unexplained, doubtful);
      } else {
        proven.push_back(late);
      }
    }
    order_ = std::move(proven);
    blame_.unseen = std::max(blame_.unseen, group.unseen += stands_for_ * unexplained);
  }

  /// Gives the rank at the root of this lateness, if there is one.
  int charge(const Arrival& late, const Arrival& typical, WaitCost cost, const Charge& own, bool judges) {
    const Nanos lag = late.start - typical.start;
    const Nanos passed = std::clamp(late.beyond_typical.waited, Nanos{}, lag);
    const Nanos explained = std::max(lag, own.amount + passed);
    const int source =
        passed >= least_lag_ ? histories_[late.rank].culprit_since(last_meetings_[cost.group].time) : kNobody;
    const auto book = [&](std::size_t culprit, Nanos part) {
      blame_.costs[culprit].push_back(
          {cost.time, scaled(cost.amount, share(part, explained)), cost.group, cost.through});
    };
    if (source != kNobody) book(static_cast<std::size_t>(source), passed);
    if (own.amount >= least_lag_) {
      book(late.rank, own.amount);
      if (judges) blame_.charges[late.rank].push_back(own);
    }
    return own.amount >= std::max(passed, least_lag_) ? static_cast<int>(late.rank) : source;
  }

  /// Ranks that are late together share each stretch of the wait that they both fill.
  int charge_all(std::size_t group, std::size_t earlier, bool judges) {
    const Arrival& typical = find_late(blame_.groups[group]);
    prove_lateness(blame_.groups[group], typical);
    const auto waited_until = [&typical](const Arrival& late) { return std::min(late.start, typical.end); };
    int root = kNobody;
    Nanos cost{};
    Nanos below = typical.start;
    for (std::size_t sharing = order_.size(); sharing > 0; --sharing) {
      const Arrival& late = *order_[sharing - 1];
      cost += (waited_until(late) - below) / static_cast<std::int64_t>(sharing);
      below = waited_until(late);
      const Nanos own = std::clamp(late.beyond_typical.worked, Nanos{}, below - typical.start);
      root = charge(late, typical, {typical.start, stands_for_ * cost, group, static_cast<int>(late.rank)},
                    {typical.start, own, earlier < kWarmUpRounds, stands_for_}, judges);
    }
    return root;
  }

  void settle(std::size_t group, std::size_t earlier, bool judges) {
    LastMeeting& last = last_meetings_[group];
    arrive(last);
    const bool steady = earlier > 0 && known(last.time) && arrivals_.size() > 1;
    const int root = steady ? charge_all(group, earlier, judges) : kNobody;
    Nanos last_start = kUnknownTime;
    Nanos first_start = Nanos::max();
    for (const Arrival& arrival : arrivals_) {
      last_start = std::max(last_start, arrival.start);
      first_start = std::min(first_start, arrival.start);
    }
    if (steady && judges && last_start - first_start >= kLeastScatters * least_lag_) {
      blame_.scattered = std::max(blame_.scattered,
                                  blame_.groups[group].scattered += stands_for_ * (last_start - first_start));
    }
    for (std::size_t at = 0; at < arrivals_.size(); ++at) {
      History& history = histories_[arrivals_[at].rank];
      const Nanos wait = std::min(last_start, arrivals_[at].end) - arrivals_[at].start;
      history.totals.waited += wait;
      if (root != kNobody && wait >= least_lag_) {
        history.waits[history.wait_count++ % history.waits.size()] = {last_start, wait, root};
      }
      last.totals[at] = history.totals;
      last.ends[at] = arrivals_[at].end;
    }
    last.time = last_start;
    if (steady) blame_.groups[group].times.push_back(last_start);
  }

  const Trace& trace_;
  Unseen unseen_;
  int sample_;
  int stands_for_ = 1;  ///< Of the meeting in hand.
  std::vector<History> histories_;
  Nanos least_lag_;
  Blame blame_;
  /// The group of all its ranks, and one for each host.
  std::map<const Communicator*, std::pair<std::size_t, std::vector<std::size_t>>> groups_of_;
  std::map<std::pair<const Member*, const Member*>, std::size_t> group_of_pair_;
  std::vector<std::vector<std::size_t>>
      places_;  ///< Of each group's ranks among their communicator's members.
  std::vector<LastMeeting> last_meetings_;
  std::vector<Arrival> arrivals_;
  std::vector<Arrival*> order_;
};

}  // namespace

int processes_on_a_gpu(const Trace& trace) {
  std::map<std::string_view, std::set<int>> processes;
  std::size_t most = 1;
  for (const Rank& rank : trace.ranks) {
    if (rank.gpu.empty()) continue;
    processes[rank.gpu].insert(rank.pid);
    most = std::max(most, processes[rank.gpu].size());
  }
  return static_cast<int>(most);
}

Blame assign_blame(const Trace& trace, const Matches& matches) {
  std::vector<Meeting> meetings;
  for (const Match& match : matches.all()) {
    if (match.timed) meetings.push_back({match.last_arrival, &match, nullptr});
  }
  for (const MessagePair& pair : matches.messages()) {
    if (pair.in_all_to_all || !pair.send->timed() || !pair.receive->timed()) continue;
    meetings.push_back({std::max(pair.send->start, pair.receive->start), nullptr, &pair});
  }
  std::ranges::stable_sort(meetings, {}, &Meeting::time);

  Blamer blamer(trace, matches);
  for (const Meeting& meeting : meetings) {
    if (meeting.match != nullptr) {
      blamer.meet(*meeting.match);
    } else {
      blamer.meet(*meeting.pair);
    }
  }
  return blamer.take();
}

}  // namespace collsight
