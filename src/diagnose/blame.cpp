#include "diagnose/blame.hpp"

#include <algorithm>
#include <array>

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
  Totals since_last{};  ///< Since the group last met.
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
        histories_(trace.ranks.size()),
        least_lag_(kLeastLag + (processes_on_a_gpu(trace) - 1) * kTimeSlice) {
    blame_.charges.resize(trace.ranks.size());
    blame_.accounts.resize(trace.ranks.size());
    blame_.least_lag = least_lag_;
    std::map<const Communicator*, std::size_t> steady;
    for (const Match* match : matches.steady()) ++steady[match->comm];
    for (const auto& [comm, count] : steady) {
      for (const Member& member : comm->members) {
        if (comm->members.size() > 1) histories_[index_of(member)].collectives += count;
      }
    }
  }

  void meet(const Match& match) {
    const std::size_t group = group_of({match.comm, nullptr, nullptr});
    arrivals_.resize(match.ops.size());
    for (std::size_t at = 0; at < match.ops.size(); ++at) {
      const Op& op = *match.ops[at];
      arrivals_[at] = {blame_.groups[group].ranks[at], op.start, match.comm->members[at].kernel_end(op)};
    }
    settle(group, match.earlier_of_kind, true);
  }

  void meet(const MessagePair& pair) {
    const std::size_t group = group_of({pair.comm, pair.sender, pair.receiver});
    const std::vector<std::size_t>& ranks = blame_.groups[group].ranks;
    arrivals_ = {{ranks[0], pair.send->start, pair.sender->kernel_end(*pair.send)},
                 {ranks[1], pair.receive->start, pair.receiver->kernel_end(*pair.receive)}};
    settle(group, pair.send->seq, histories_[ranks[0]].collectives < kEnoughCollectives);
  }

  Blame take() {
    for (std::vector<Charge>& charges : blame_.charges) {
      std::stable_sort(charges.begin(), charges.end(),
                       [](const Charge& a, const Charge& b) { return a.time < b.time; });
    }
    return std::move(blame_);
  }

 private:
  using GroupKey = std::tuple<const Communicator*, const Member*, const Member*>;
  struct LastMeeting {
    Nanos time = kUnknownTime;
    std::vector<Totals> totals;
  };

  [[nodiscard]] std::size_t index_of(const Member& member) const {
    return static_cast<std::size_t>(trace_.rank(member.rank) - trace_.ranks.data());
  }

  std::size_t group_of(const GroupKey& key) {
    const auto [found, is_new] = group_numbers_.try_emplace(key, blame_.groups.size());
    if (!is_new) return found->second;
    const auto [comm, sender, receiver] = key;
    Group& group = blame_.groups.emplace_back(Group{comm});
    if (sender != nullptr) group.ranks = {index_of(*sender), index_of(*receiver)};
    for (const Member& member : sender == nullptr ? std::span(comm->members) : std::span<const Member>{}) {
      group.ranks.push_back(index_of(member));
    }
    last_meetings_.push_back({.totals = std::vector<Totals>(group.ranks.size())});
    return found->second;
  }

  void arrive(const LastMeeting& last) {
    for (std::size_t at = 0; at < arrivals_.size(); ++at) {
      Arrival& arrival = arrivals_[at];
      History& history = histories_[arrival.rank];
      if (known(history.busy_until))
        history.totals.worked += std::max(Nanos{}, arrival.start - history.busy_until);
      history.busy_until = std::max(history.busy_until, arrival.end);
      arrival.since_last = {history.totals.worked - last.totals[at].worked,
                            history.totals.waited - last.totals[at].waited};
    }
  }

  /// Leaves in `order_` the ranks that came clearly after the typical one, the last first, and gives that
  /// one.
  const Arrival& find_late(Group& group) {
    const auto earlier = [](const Arrival* a, const Arrival* b) { return a->start < b->start; };
    order_.clear();
    for (const Arrival& arrival : arrivals_) order_.push_back(&arrival);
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
    blame_.unjudged = std::max(blame_.unjudged, group.unjudged += unjudged);
    std::sort(order_.rbegin(), order_.rend(), earlier);
    return typical;
  }

  /// Gives the rank at the root of this lateness, if there is one.
  int charge(const Arrival& late, const Arrival& typical, Account::Cost cost, const Charge& own,
             bool judges) {
    const Nanos lag = late.start - typical.start;
    const Nanos passed = std::clamp(late.since_last.waited - typical.since_last.waited, Nanos{}, lag);
    const Nanos explained = std::max(lag, own.amount + passed);
    const int source =
        passed >= least_lag_ ? histories_[late.rank].culprit_since(last_meetings_[cost.group].time) : kNobody;
    const auto book = [&](std::size_t culprit, Nanos part) {
      blame_.accounts[culprit].costs.push_back(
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
    const auto waited_until = [&typical](const Arrival& late) { return std::min(late.start, typical.end); };
    int root = kNobody;
    Nanos cost{};
    Nanos below = typical.start;
    for (std::size_t sharing = order_.size(); sharing > 0; --sharing) {
      const Arrival& late = *order_[sharing - 1];
      cost += (waited_until(late) - below) / static_cast<std::int64_t>(sharing);
      below = waited_until(late);
      const Nanos own =
          std::clamp(late.since_last.worked - typical.since_last.worked, Nanos{}, below - typical.start);
      root = charge(late, typical, {typical.start, cost, group, static_cast<int>(late.rank)},
                    {typical.start, own, earlier < kWarmUpRounds}, judges);
    }
    return root;
  }

  void settle(std::size_t group, std::size_t earlier, bool judges) {
    LastMeeting& last = last_meetings_[group];
    arrive(last);
    const bool steady = earlier > 0 && known(last.time) && arrivals_.size() > 1;
    const int root = steady ? charge_all(group, earlier, judges) : kNobody;
    Nanos last_start = kUnknownTime;
    for (const Arrival& arrival : arrivals_) last_start = std::max(last_start, arrival.start);
    for (std::size_t at = 0; at < arrivals_.size(); ++at) {
      History& history = histories_[arrivals_[at].rank];
      const Nanos wait = std::min(last_start, arrivals_[at].end) - arrivals_[at].start;
      history.totals.waited += wait;
      if (root != kNobody && wait >= least_lag_) {
        history.waits[history.wait_count++ % history.waits.size()] = {last_start, wait, root};
      }
      last.totals[at] = history.totals;
    }
    last.time = last_start;
    if (steady) blame_.groups[group].times.push_back(last_start);
  }

  const Trace& trace_;
  std::vector<History> histories_;
  Nanos least_lag_;
  Blame blame_;
  std::map<GroupKey, std::size_t> group_numbers_;
  std::vector<LastMeeting> last_meetings_;
  std::vector<Arrival> arrivals_;
  std::vector<const Arrival*> order_;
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
  std::stable_sort(meetings.begin(), meetings.end(),
                   [](const Meeting& a, const Meeting& b) { return a.time < b.time; });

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
