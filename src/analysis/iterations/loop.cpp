#include "analysis/iterations/loop.hpp"

#include <algorithm>
#include <utility>

#include "analysis/iterations/marks.hpp"
#include "analysis/iterations/repetition.hpp"
#include "analysis/matching/rank_ops.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

/// The lowest rank is in a pipeline's first stage, whose calls show best where an iteration begins.
constexpr std::size_t kMostRanksTried = 3;

std::vector<RankOp> calls_of(const RankOps& ops, std::size_t rank) {
  std::vector<RankOp> calls = ops.of(rank);
  std::erase_if(calls, [](const RankOp& each) { return each.op == nullptr; });
  // A profile lists the sends and receives of one kernel in any order.
  std::ranges::stable_sort(calls, {}, [](const RankOp& each) {
    const bool is_message = is_send_or_recv(each.op->function);
    return std::pair(each.queued, is_message ? each.op->function : Collective{});
  });
  // The CPU of a job that stopped may have gone on for many iterations, which never ran.
  const auto last_ended =
      std::find_if(calls.rbegin(), calls.rend(), [](const RankOp& each) { return known(each.end); });
  const auto never_ran = std::find_if(last_ended.base(), calls.end(), [](const RankOp& each) {
    return (each.op->flags & format::kTimed) != 0;
  });
  if (last_ended != calls.rend()) calls.erase(never_ran, calls.end());
  return calls;
}

/// The loop's own pauses are on every rank. One that a single rank makes every few iterations would pass for
/// the loop's rhythm.
Nanos shared_pause(const RankOp& call, Nanos own) {
  constexpr std::size_t kMostAsked = 8;
  if (is_send_or_recv(call.op->function)) return own;
  const std::span<const Member> members = call.comm->members;
  for (const Member& member : members.first(std::min(kMostAsked, members.size()))) {
    const auto same = std::ranges::lower_bound(member.collectives, position(*call.op), {}, position);
    if (same == member.collectives.begin() || same == member.collectives.end()) continue;
    if (position(*same) == position(*call.op) && same->timed() && same[-1].timed())
      own = std::min(own, same->start - same[-1].end);
  }
  return own;
}

std::vector<CallSymbol> symbols_of(const Trace& trace, std::span<const RankOp> calls) {
  std::vector<CallSymbol> symbols;
  Nanos busy_until = kUnknownTime;
  Nanos replay = kUnknownTime;
  for (const RankOp& each : calls) {
    const Op& op = *each.op;
    const bool replayed = (op.flags & format::kFromGraph) != 0;
    const bool opens_replay = replayed && std::exchange(replay, op.enqueued) != op.enqueued;
    const bool is_message = is_send_or_recv(op.function);
    std::uint64_t kind = static_cast<std::uint64_t>(each.comm - trace.communicators.data()) << 40U;
    kind |= static_cast<std::uint64_t>(is_message ? op.peer + 1 : 0) << 10U;
    kind |= static_cast<std::uint64_t>(op.function) << 2U | (replayed ? 2U : 0U) | (opens_replay ? 1U : 0U);
    const Nanos time = known(op.start) ? op.start : each.queued;
    symbols.push_back({kind, op.count, time,
                       known(busy_until) ? std::max(Nanos{}, shared_pause(each, time - busy_until)) : Nanos{},
                       is_small(op, *each.comm), reduces(op.function), is_message,
                       known(op.called) && known(busy_until) && op.called >= busy_until});
    busy_until = std::max({busy_until, time, each.end});
  }
  return symbols;
}

/// `turns` are places among `calls`. Where few calls are timed, those of the CPU stand in for the ends.
void add_bounds(std::span<const RankOp> calls, std::span<const std::size_t> turns, Loop& loop) {
  const auto ends = turns.subspan(1);
  const auto timed = std::ranges::count_if(ends, [&](std::size_t end) { return known(calls[end - 1].end); });
  const bool by_ends = loop.by_ends = 10 * timed >= 9 * std::ssize(ends);
  std::map<std::pair<const Communicator*, Collective>, std::vector<double>> bytes;
  loop.bounds = {calls[turns.front()].queued};
  for (std::size_t turn = 0; turn < ends.size(); ++turn) {
    Nanos end = loop.bounds.back();
    for (const RankOp& each : calls.subspan(turns[turn], ends[turn] - turns[turn])) {
      end = std::max({end, each.queued, by_ends ? each.end : end});
      std::vector<double>& own = bytes[{each.comm, each.op->function}];
      own.resize(ends.size());
      own[turn] += static_cast<double>(size_of(*each.op, *each.comm).value_or(0));
    }
    loop.times.push_back(end - loop.bounds.back());
    loop.bounds.push_back(end);
  }
  for (auto& [kind, own] : bytes) {
    // Those of an evaluation are no part of an iteration.
    if (10 * std::ranges::count(own, 0) <= std::ssize(own)) loop.bytes.push_back(std::move(own));
  }
}

/// Marks are the CPU's, which can be many steps ahead of the GPU. If it never is, a step's calls end some
/// time before the next mark, and so the first step began that long before its own.
void date_first_step(std::span<const Nanos> marks, Loop& loop) {
  std::vector<Nanos> tails;
  for (std::size_t at = 1; at < marks.size(); ++at) tails.push_back(marks[at] - loop.bounds[at]);
  const bool keeps_step = std::ranges::min(tails) >= Nanos{};
  loop.bounds.front() =
      std::min(loop.bounds[1], marks.front() - (keeps_step ? lower_median(tails) : Nanos{}));
  loop.times.front() = loop.bounds[1] - loop.bounds.front();
  loop.first_steady = keeps_step || loop.count() == 1 ? 0 : 1;
}

/// The optimizer sets itself up in the first step, and compilers take a few more.
void skip_warm_up(Loop& loop) {
  constexpr std::size_t kLongestWarmUp = 3;
  constexpr std::size_t kNextOnes = 5;
  for (; loop.first_steady < kLongestWarmUp && loop.first_steady + 2 < loop.count(); ++loop.first_steady) {
    const auto next = loop.steady_times().subspan(1, std::min(kNextOnes, loop.steady_times().size() - 1));
    if (loop.times[loop.first_steady] < 2 * lower_median(std::vector(next.begin(), next.end()))) return;
  }
}

/// An iteration ends where the CPU waits for its GPU, or where a norm or a loss is reduced. A graph's replay
/// and a pipeline's filling and draining show it too.
bool lacks_endings(std::span<const RankOp> calls, std::span<const CallSymbol> symbols,
                   std::span<const std::size_t> turns) {
  const auto shows_none = [](const RankOp& each) { return !known(each.op->called) || !known(each.end); };
  if (2 * std::ranges::count_if(calls, shows_none) > std::ssize(calls)) return false;
  const auto marks_an_end = [](const CallSymbol& call) {
    return call.caught_up || call.small || call.is_message;
  };
  std::size_t marked = 0;
  for (std::size_t at = 1; at < turns.size(); ++at)
    marked +=
        std::ranges::any_of(symbols.subspan(turns[at - 1], turns[at] - turns[at - 1]), marks_an_end) ? 1 : 0;
  return 2 * marked < turns.size() - 1;
}

std::optional<Loop> loop_of(const Trace& trace, const RankOps& ops, std::size_t rank) {
  const std::vector<RankOp> calls = calls_of(ops, rank);
  const std::vector<Nanos> times = transformed(calls, &RankOp::queued);
  Loop loop{.rank = rank};
  if (const std::optional<StepMarks> marks = find_step_marks(trace, trace.ranks[rank], times)) {
    const auto place_at = [&times](Nanos time) -> std::size_t {
      return std::ranges::lower_bound(times, time) - times.begin();
    };
    loop.source = marks->source;
    add_bounds(calls, transformed(marks->bounds, place_at), loop);
    date_first_step(marks->bounds, loop);
    skip_warm_up(loop);
    return loop;
  }
  const bool ends_whole = trace.ranks[rank].ending != Ending::none || trace.ranks[rank].folder.empty();
  const std::vector<CallSymbol> symbols = symbols_of(trace, calls);
  const std::vector<std::size_t> turns = find_turns(symbols, ends_whole);
  if (turns.size() < 3) return std::nullopt;
  loop.may_be_parts = lacks_endings(calls, symbols, turns);
  add_bounds(calls, turns, loop);
  loop.first_steady = 1;
  skip_warm_up(loop);
  return loop;
}

}  // namespace

std::string_view name(LoopSource source) {
  return source == LoopSource::calls ? "calls" : source == LoopSource::nvtx ? "nvtx" : "profiler_step";
}

std::size_t Loop::at(Nanos time) const {
  const auto after = std::ranges::upper_bound(bounds, time);
  return after == bounds.begin() ? count() : static_cast<std::size_t>(after - bounds.begin()) - 1;
}

bool is_small(const Op& op, const Communicator& comm) {
  constexpr Bytes kLargestSmall = 512;
  return op.function == Collective::barrier || size_of(op, comm).value_or(kLargestSmall + 1) <= kLargestSmall;
}

std::optional<Loop> find_loop(const Trace& trace, const Matches& matches) {
  const RankOps ops(trace, matches);
  for (std::size_t rank = 0; rank < std::min(kMostRanksTried, trace.ranks.size()); ++rank) {
    if (std::optional<Loop> loop = loop_of(trace, ops, rank)) return loop;
  }
  return std::nullopt;
}

}  // namespace collsight
