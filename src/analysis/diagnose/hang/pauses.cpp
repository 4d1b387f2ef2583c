#include "analysis/diagnose/hang/pauses.hpp"

#include <algorithm>

#include "base/stats/summary.hpp"

namespace collsight {
namespace {

/// If one of a meeting's first and last ranks was late, the other waited.
Nanos wait_in(const JobGraph& graph, const Meeting& meeting) {
  const RankLaunch& first = graph[graph.member(meeting, 0)];
  const RankLaunch& last = graph[graph.member(meeting, meeting.size - 1)];
  return meeting.earlier() == 0 ? Nanos{} : std::max(first.end - first.start, last.end - last.start);
}

bool was_last(const JobModel& model, const Meeting& meeting, int rank) {
  if (meeting.match != nullptr) return meeting.comm->members[meeting.match->last].rank == rank;
  return std::ranges::any_of(model.graph.awaited(meeting), [&](std::uint32_t other) {
    return model.trace.ranks[model.graph.member(model.graph.meetings()[other], 0).rank].rank == rank;
  });
}

}  // namespace

Nanos ordinary_wait(const JobModel& model) {
  // Without a loop, the run is cut into this many parts.
  constexpr std::size_t kParts = 5;
  const std::span<const Meeting> meetings = model.graph.meetings();
  std::vector<Nanos> longest(model.loop ? model.loop->count() : std::min(kParts, meetings.size()));
  for (std::size_t at = 0; at < meetings.size(); ++at) {
    const std::size_t part = model.loop ? meetings[at].iteration : at * longest.size() / meetings.size();
    if (part < longest.size()) longest[part] = std::max(longest[part], wait_in(model.graph, meetings[at]));
  }
  return lower_median(longest);
}

Nanos longest_like_wait(const JobModel& model, const Stall& stall) {
  Nanos longest{};
  for (const Meeting& meeting : model.graph.meetings()) {
    if (stall.op == nullptr || meeting.comm != stall.comm) continue;
    const bool is_like = meeting.match == nullptr ? is_send_or_recv(stall.op->function)
                                                  : meeting.op->function == stall.op->function;
    const auto came_last = [&](int rank) { return was_last(model, meeting, rank); };
    if (is_like && (stall.absent.empty() || std::ranges::any_of(stall.absent, came_last))) {
      // Where all have arrived, only a slow transfer is like it.
      const Nanos moving = meeting.match != nullptr ? meeting.match->moving_time() : Nanos{};
      longest = std::max(longest, stall.absent.empty() ? moving : wait_in(model.graph, meeting));
    }
  }
  return longest;
}

bool works_on_its_cpu(const Rank& rank, Nanos since, Nanos until) {
  // A thread that only polls a queue or a lock takes far less.
  constexpr double kLeastBusyShare = 0.1;
  const Nanos from = std::max(since, until - kRunningPatience);
  Nanos busy{};
  for (const Thread& thread : rank.threads) {
    const auto first = std::ranges::lower_bound(thread.samples, from, {}, &ThreadSample::time);
    if (thread.role != "caller" || first == thread.samples.end()) continue;
    const std::optional<Nanos> before = first->run;
    if (const std::optional<Nanos> after = thread.samples.back().run; before && after)
      busy += *after - *before;
  }
  return share(busy, until - from) >= kLeastBusyShare;
}

void excuse_pauses(Assessment& hangs) {
  const auto is_excused = [](const Finding& each) { return is_saving(each) && each.lost < kLongestPause; };
  Note note{NoteCode::checkpoint};
  for (const Finding& each : hangs.findings) {
    if (!is_excused(each)) continue;
    note.ranks.push_back(each.ranks.front());
    note.count += *std::get<Hang>(each.detail).awaited->written_bytes;
    note.time = std::max(note.time, each.lost.value_or(Nanos{}));
  }
  if (std::erase_if(hangs.findings, is_excused) > 0) hangs.note(std::move(note));

  const auto busy = std::ranges::find_if(hangs.findings, [](const Finding& each) {
    const Hang& hang = std::get<Hang>(each.detail);
    return hang.may_go_on && hang.awaited && hang.awaited->is_busy;
  });
  if (busy == hangs.findings.end()) return;
  hangs.note({.code = NoteCode::busy_first_rank,
              .ranks = busy->ranks,
              .time = busy->lost.value_or(Nanos{}),
              .whole = kLongestPause});
  hangs.findings.erase(busy);
}

Assessment find_standstill(const JobModel& model, std::optional<Nanos> patience) {
  const Trace& trace = model.trace;
  if (!model.loop || model.graph.meetings().empty()) return {};
  Nanos until = kUnknownTime;
  for (const Rank& rank : trace.ranks)
    until = std::max(until, rank.ending == Ending::none ? rank.last_seen : until);
  Nanos since = kUnknownTime;
  for (const auto& [rank, op] : last_reached(trace)) {
    if (op != nullptr) since = std::max({since, op->enqueued, op->end});
  }
  const Nanos usual = lower_median(model.loop->times);
  if (!known(until) || until - since < std::max(kEndedPatience, kOverLongestWait * usual)) return {};

  const Meeting& last = model.graph.meetings().back();
  const Standstill still{place_of(*last.comm, last.op), until - since, model.loop->count(), usual,
                         std::ranges::max(model.loop->steady_times())};
  // A server that runs may simply have no requests.
  const bool is_hang = patience ? still.length >= *patience
                                : !trace.running && still.length >= kRunningPatience &&
                                      still.length >= scaled(still.longest_iteration, kJustOverLongestWait);
  const bool sees_all = trace.missing_ranks().empty() && trace.dropped == 0;
  if (is_hang && sees_all) return {{{.cause = Cause::hang, .since = since, .detail = still}}};
  if (trace.running && still.length < kRunningPatience) return {};
  return {.notes = {{.code = trace.running ? NoteCode::idle : NoteCode::ended_idle,
                     .time = still.length,
                     .whole = usual}}};
}

}  // namespace collsight
