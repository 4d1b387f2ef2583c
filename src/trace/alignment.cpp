// Moves every host's times onto the first host's clock. Ranks leave a collective at nearly the same moment
// however late any of them came, so completions show the offset and the drift between hosts.
#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/stats/line.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"
#include "trace/assembly.hpp"
#include "trace/rounds.hpp"

namespace collsight {
namespace {

/// NTP changes a clock's rate, so a long run gets a line for each stretch of about this length.
constexpr Nanos kStretch = std::chrono::seconds{30};
constexpr std::size_t kFewestPerStretch = 32;
/// More than any working oscillator, slewed or not. A steeper line is noise over a short time.
constexpr double kMostDrift = 1000e-6;

/// What a clock may drift after the last collective that shows it.
constexpr double kUnseenDrift = 50e-6;

/// From `from` on, times move by `shift` and by `slope` for each nanosecond after it.
struct ClockPiece {
  Nanos from{};
  Nanos shift{};
  double slope = 0;
};

/// From one host's clock to the first host's.
struct ClockMap {
  std::vector<ClockPiece> pieces;

  [[nodiscard]] Nanos operator()(Nanos time) const {
    const ClockPiece& piece =
        *std::prev(std::ranges::upper_bound(pieces.begin() + 1, pieces.end(), time, {}, &ClockPiece::from));
    return time + piece.shift +
           Nanos{static_cast<std::int64_t>(piece.slope * static_cast<double>((time - piece.from).count()))};
  }
};

/// One collective, as two ranks saw it end.
struct Completion {
  Nanos time;   ///< On the clock to be placed.
  Nanos shift;  ///< From that to the placed rank's end.
  Nanos length;
};

bool shows_completion(const Op& op) {
  return op.timed() && synchronises(op.function) && (op.flags & kEndsEarly) == 0;
}

/// How long the quickest rank took over each collective that no rank can leave early, by position. That needs
/// no shared clock, and bounds how far apart the ends can truly be.
using Lengths = std::vector<std::pair<std::uint64_t, Nanos>>;

Lengths quickest_lengths(const Communicator& comm) {
  Lengths lengths;
  for_each_round(comm, [&lengths](Round round) {
    const Op* quickest = nullptr;
    for (const Op* op : round) {
      if (op == nullptr || !shows_completion(*op)) continue;
      if (quickest == nullptr || op->end - op->start < quickest->end - quickest->start) quickest = op;
    }
    if (quickest != nullptr) lengths.emplace_back(position(*quickest), quickest->end - quickest->start);
  });
  return lengths;
}

/// The end of a member's op at a position, which must not fall from call to call.
Nanos end_at(const Member& member, std::span<const Op>& left, std::uint64_t wanted) {
  while (!left.empty() && position(left.front()) < wanted) left = left.subspan(1);
  return !left.empty() && position(left.front()) == wanted && shows_completion(left.front())
             ? member.kernel_end(left.front())
             : kUnknownTime;
}

std::vector<Completion> shared_completions(const Lengths& lengths, const Member& placed, const ClockMap& map,
                                           const Member& other) {
  std::vector<Completion> found;
  std::span<const Op> theirs = placed.collectives;
  std::span<const Op> own = other.collectives;
  for (const auto& [at, length] : lengths) {
    const Nanos own_end = end_at(other, own, at);
    const Nanos their_end = end_at(placed, theirs, at);
    if (known(own_end) && known(their_end)) found.push_back({own_end, map(their_end) - own_end, length});
  }
  std::ranges::sort(found, {}, &Completion::time);
  return found;
}

/// Fits the shorter half of the collectives, and raises `error` to what that leaves open.
ClockPiece fit_stretch(std::span<const Completion> completions, Nanos& error) {
  std::vector<Nanos> lengths = transformed(completions, &Completion::length);
  const Nanos longest = lower_median(lengths);
  const Completion& first = completions.front();
  std::vector<Point> points;
  for (const Completion& each : completions) {
    if (each.length <= longest)
      points.push_back({to_us(each.time - first.time), to_us(each.shift - first.shift)});
  }
  Line line = fit_line(points);
  if (std::abs(line.slope) > kMostDrift) line = {median(transformed(points, &Point::y)), 0};

  const auto misses = transformed(points, [line](Point each) { return std::abs(each.y - line.at(each.x)); });
  // A rank may always leave earlier than another, by up to about half of a collective.
  std::erase_if(lengths, [longest](Nanos length) { return length > longest; });
  const Nanos unseen = lower_median(lengths) / 2;
  error = std::max(error, from_us(median(misses)) + unseen);
  return {first.time, first.shift + from_us(line.intercept), line.slope};
}

ClockMap fit_map(std::span<const Completion> left, Nanos& error) {
  std::vector<ClockPiece> pieces;
  while (!left.empty()) {
    std::size_t count = std::min(left.size(), kFewestPerStretch);
    while (count < left.size() && left[count].time - left.front().time < kStretch) ++count;
    if (left.size() - count < kFewestPerStretch) count = left.size();
    pieces.push_back(fit_stretch(left.first(count), error));
    left = left.subspan(count);
  }
  return {std::move(pieces)};
}

/// Places the hosts of a communicator that has a placed one. False if there was none to place.
bool place_hosts(const Communicator& comm, Trace& trace, std::vector<ClockMap>& maps) {
  const auto clock_of = [&trace](const Member& member) { return trace.rank(member.rank)->clock; };
  const auto is_placed = [&](const Member& member) {
    return trace.clocks[clock_of(member)].error.has_value();
  };
  if (std::ranges::all_of(comm.members, is_placed)) return false;
  const Member* anchor = nullptr;
  std::ptrdiff_t most = 0;
  for (const Member& member : comm.members) {
    if (!is_placed(member)) continue;
    const std::ptrdiff_t count = std::ranges::count_if(member.collectives, shows_completion);
    if (count <= 2 * most) continue;
    anchor = &member;
    most = count;
  }
  if (anchor == nullptr) return false;
  bool placed = false;
  const Lengths lengths = quickest_lengths(comm);
  for (const Member& member : comm.members) {
    if (is_placed(member)) continue;
    const std::vector<Completion> completions =
        shared_completions(lengths, *anchor, maps[clock_of(*anchor)], member);
    if (completions.empty()) continue;
    Nanos error{};
    maps[clock_of(member)] = fit_map(completions, error);
    const Nanos last_op = std::max(member.collectives.back().enqueued, completions.back().time);
    error += scaled(last_op - completions.back().time, kUnseenDrift);
    trace.clocks[clock_of(member)].error = error + trace.clocks[clock_of(*anchor)].error.value_or(Nanos{});
    placed = true;
  }
  return placed;
}

/// A receive that waited ends when its send does.
std::vector<Completion> shared_messages(const Member& placed, const ClockMap& map, const Member& other) {
  const auto is_with = [](const Op& op, const Member& peer) {
    return is_send_or_recv(op.function) && op.timed() && op.peer == peer.comm_rank &&
           (op.flags & format::kUnnumbered) == 0;
  };
  std::map<std::pair<bool, std::uint32_t>, const Op*> theirs;
  for (const Op& op : placed.messages) {
    if (is_with(op, other)) theirs[{op.function == Collective::send, op.seq}] = &op;
  }
  std::vector<Completion> found;
  for (const Op& own : other.messages) {
    const bool receives = own.function == Collective::recv;
    const auto match = is_with(own, placed) ? theirs.find({receives, own.seq}) : theirs.end();
    if (match == theirs.end()) continue;
    const Op& send = receives ? *match->second : own;
    const Op& receive = receives ? own : *match->second;
    if (receive.end - receive.start >= send.end - send.start)
      found.push_back({own.end, map(match->second->end) - own.end, send.end - send.start});
  }
  std::ranges::sort(found, {}, &Completion::time);
  return found;
}

/// The stages of a pipeline may share no collective. False if there was no host to place.
bool place_by_messages(const Communicator& comm, Trace& trace, std::vector<ClockMap>& maps) {
  constexpr std::size_t kFewestMessages = 4;
  for (const Member& member : comm.members) {
    const std::size_t clock = trace.rank(member.rank)->clock;
    if (trace.clocks[clock].error) continue;
    std::set<int> peers;
    for (const Op& op : member.messages) peers.insert(op.peer);
    for (const int peer : peers) {
      const Member* anchor = comm.member(peer);
      const std::size_t theirs = anchor != nullptr ? trace.rank(anchor->rank)->clock : clock;
      if (!trace.clocks[theirs].error) continue;
      const std::vector<Completion> completions = shared_messages(*anchor, maps[theirs], member);
      if (completions.size() < kFewestMessages) continue;
      Nanos error{};
      maps[clock] = fit_map(completions, error);
      trace.clocks[clock].error = error + trace.clocks[theirs].error.value_or(Nanos{});
      return true;
    }
  }
  return false;
}

struct Move {
  const ClockMap& map;
  Nanos origin;

  template <class... Times>
  void operator()(Times&... times) const {
    ((times = known(times) ? map(times) - origin : times), ...);
  }
};

void move_times(Member& member, const Move& move) {
  move(member.created, member.destroyed);
  if (member.pending) move(member.pending->time);
  for (Op& op : member.collectives) move(op.called, op.enqueued, op.start, op.end);
  for (Op& op : member.messages) move(op.called, op.enqueued, op.start, op.end);
  for (Transfer& transfer : member.transfers) {
    move(transfer.start, transfer.end, transfer.kernel_end);
    for (Step& step : transfer.steps) move(step.gpu, step.credit, step.wire, step.flush, step.done);
  }
}

void move_times(Rank& rank, const Move& move) {
  move(rank.first_seen, rank.last_seen, rank.last_drop);
  for (Mark& mark : rank.marks) move(mark.time);
  for (BulkWrite& write : rank.writes) move(write.time);
  for (SocketUse& use : rank.socket_uses) move(use.first, use.last);
  for (SocketMove& each : rank.socket_moves) move(each.start, each.end);
  for (GpuActivity& activity : rank.activities) move(activity.launched, activity.start, activity.end);
  for (Reading& reading : rank.readings) move(reading.time);
  for (Thread& thread : rank.threads) {
    for (ThreadSample& sample : thread.samples) move(sample.time);
    for (auto& [time, cpus] : thread.allowed_cpus) move(time);
  }
}

}  // namespace

void align_clocks(Trace& trace, std::span<const Nanos> wall_offsets, bool islands,
                  std::optional<Nanos> start) {
  if (trace.ranks.empty()) return;
  std::vector<ClockMap> maps;
  for (const Nanos offset : wall_offsets) maps.push_back({{{.shift = offset - wall_offsets.front()}}});
  trace.clocks.front().error = Nanos{};
  const auto place_all = [&] {
    for (bool placed = trace.clocks.size() > 1; std::exchange(placed, false);) {
      for (const Communicator& comm : trace.communicators) placed |= place_hosts(comm, trace, maps);
      for (const Communicator& comm : trace.communicators)
        placed = placed || place_by_messages(comm, trace, maps);
    }
  };
  place_all();
  for (const Communicator& comm : islands ? trace.communicators : std::span<const Communicator>()) {
    std::optional<Nanos>& anchor = trace.clocks[trace.rank(comm.members.front().rank)->clock].error;
    if (anchor) continue;
    anchor = Nanos{};
    place_hosts(comm, trace, maps) ? place_all() : anchor.reset();
  }

  Nanos origin = Nanos::max();
  for (const Rank& rank : trace.ranks) {
    const Nanos began = maps[rank.clock](rank.first_seen);
    origin = std::min(origin, began);
    trace.clocks[rank.clock].offset =
        rank.first_seen + wall_offsets[rank.clock] - (began + wall_offsets.front());
    trace.clocks[rank.clock].drift_ppm = 0.0 - maps[rank.clock].pieces.front().slope * 1e6;
  }
  origin = start.value_or(origin);
  trace.began_unix_ns = (origin + wall_offsets.front()).count();
  for (std::size_t at = 0; at < maps.size(); ++at)
    trace.clocks[at].run_time = [map = maps[at], origin](Nanos time) { return map(time) - origin; };
  for (Communicator& comm : trace.communicators) {
    for (Member& member : comm.members) move_times(member, {maps[trace.rank(member.rank)->clock], origin});
  }
  for (Rank& rank : trace.ranks) move_times(rank, {maps[rank.clock], origin});
}

}  // namespace collsight
