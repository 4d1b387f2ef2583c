#include "import/pytorch/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "import/pytorch/kernel_groups.hpp"
#include "import/pytorch/torch_names.hpp"
#include "import/streams/runs.hpp"
#include "trace/alignment.hpp"

namespace collsight::imports {
namespace {

/// September 2001. A clock that reads less does not count from 1970.
constexpr std::int64_t kEarliestUnixNs = 1'000'000'000'000'000'000;

void drop_those_without_nccl(std::vector<Timeline>& timelines, std::vector<std::string>& notes) {
  const auto lacks_nccl = [](const Timeline& timeline) { return timeline.calls.empty(); };
  const auto first = std::ranges::find_if(timelines, lacks_nccl);
  if (first == timelines.end()) return;
  const std::string cause =
      !first->activities.empty() ? "none of its GPU kernels is NCCL's"
      : first->backend.empty() || first->backend == "nccl"
          ? "it has no GPU kernels; profile with ProfilerActivity.CUDA"
          : fmt::format("it has no GPU kernels, and its backend is {}, not NCCL", first->backend);
  const std::string file = first->file;
  const std::size_t count = std::erase_if(timelines, lacks_nccl);
  if (timelines.empty()) throw Error("{}: holds no collective to read: {}", file, cause);
  notes.push_back(fmt::format("{} was left out{}: {}.", file,
                              count > 1 ? fmt::format(", with {} more", count - 1) : "", cause));
}

/// A schedule that repeats writes a file for each rank and each turn.
std::vector<Timeline> choose_timelines(std::vector<Timeline> timelines, const std::string& run,
                                       std::vector<std::string>& notes) {
  std::ranges::stable_sort(timelines, {}, [](const Timeline& each) { return each.calls.front().op.start; });
  std::vector<std::map<int, Timeline>> runs(1);
  for (Timeline& timeline : timelines) {
    const int rank = timeline.rank.value_or(0);
    if (const auto earlier = runs.back().find(rank); earlier != runs.back().end()) {
      if (earlier->second.calls.front().op.start == timeline.calls.front().op.start) {
        notes.push_back(fmt::format("{} repeats {}, and was left out.", timeline.file, earlier->second.file));
        continue;
      }
      runs.emplace_back();
    }
    runs.back().emplace(rank, std::move(timeline));
  }
  if (runs.size() > 1 && run.empty())
    notes.push_back(
        fmt::format("The files hold {} runs. This is the newest; --run 2 is the one before.", runs.size()));
  std::vector<Timeline> chosen;
  for (auto& [rank, timeline] : runs[chosen_run(run, runs.size())]) chosen.push_back(std::move(timeline));
  return chosen;
}

void number_the_nameless(std::vector<Timeline>& timelines, std::vector<std::string>& notes) {
  int next = 0;
  for (const Timeline& timeline : timelines) next = std::max(next, timeline.rank.value_or(-1) + 1);
  const int first = next;
  for (Timeline& timeline : timelines) {
    if (timeline.rank) continue;
    if (next == first)
      notes.push_back(fmt::format("{} does not give its rank. Such files were numbered from {} on.",
                                  timeline.file, first));
    timeline.rank = next++;
  }
}

Rank rank_of(Timeline& timeline, std::map<std::string, std::uint32_t>& places,
             std::vector<std::string>& names) {
  Rank rank{
      .rank = timeline.rank.value_or(0), .host = timeline.host, .library = "nccl", .level = Level::kernels};
  if (!timeline.nccl_version.empty()) rank.settings["nccl_version"] = timeline.nccl_version;
  std::vector<std::uint32_t> shared;
  for (const std::string& name : timeline.names) {
    const auto [place, is_new] = places.try_emplace(name, names.size());
    if (is_new) names.push_back(name);
    shared.push_back(place->second);
  }
  rank.activities = std::move(timeline.activities);
  for (GpuActivity& activity : rank.activities) activity.name = shared[activity.name];
  if (!std::ranges::is_sorted(rank.activities, {}, &GpuActivity::start))
    std::ranges::sort(rank.activities, {}, &GpuActivity::start);
  return rank;
}

void set_spans_of_life(Trace& trace) {
  const auto see = [](Rank& rank, Nanos time) {
    if (!known(time)) return;
    rank.first_seen = known(rank.first_seen) ? std::min(rank.first_seen, time) : time;
    rank.last_seen = std::max(rank.last_seen, time);
  };
  for (Rank& rank : trace.ranks) {
    rank.first_seen = rank.last_seen = kUnknownTime;
    for (const GpuActivity& activity : rank.activities) {
      for (const Nanos time : {activity.launched, activity.start, activity.end}) see(rank, time);
    }
  }
  for (const Communicator& comm : trace.communicators) {
    for (const Member& member : comm.members) {
      Rank& rank = trace.ranks[static_cast<std::size_t>(trace.rank(member.rank) - trace.ranks.data())];
      for (const std::vector<Op>* ops : {&member.collectives, &member.messages}) {
        for (const Op& op : *ops) {
          for (const Nanos time : {op.called, op.enqueued, op.start, op.end}) see(rank, time);
        }
      }
    }
  }
  const Nanos last = trace.end();  // For a rank with an empty dump.
  for (Rank& rank : trace.ranks) {
    if (!known(rank.first_seen)) see(rank, last);
  }
}

}  // namespace

void finish_trace(Trace& trace, bool one_clock) {
  std::ranges::sort(trace.ranks, {}, &Rank::rank);
  std::ranges::stable_sort(trace.communicators, std::greater<>(), &Communicator::size);
  std::map<std::string, std::size_t> clocks;
  for (Rank& rank : trace.ranks) {
    const std::string host = one_clock           ? "all hosts"
                             : rank.host.empty() ? fmt::format("rank {}'s host", rank.rank)
                                                 : rank.host;
    const auto [clock, is_new] = clocks.try_emplace(host, trace.clocks.size());
    if (is_new) trace.clocks.push_back({host});
    rank.clock = clock->second;
    rank.level = trace.level;
    trace.world = std::max(trace.world, rank.rank + 1);
  }
  if (trace.names.empty()) trace.names.emplace_back();
  set_spans_of_life(trace);
  align_clocks(trace, std::vector<Nanos>(trace.clocks.size()), true);
}

Trace trace_of(std::vector<Timeline> timelines, const std::string& run, std::vector<std::string>& notes) {
  drop_those_without_nccl(timelines, notes);
  for (Timeline& timeline : timelines)
    std::ranges::stable_sort(timeline.calls, {}, [](const KernelCall& call) { return call.op.start; });
  number_the_nameless(timelines, notes);
  timelines = choose_timelines(std::move(timelines), run, notes);

  if (const auto odd =
          std::ranges::find_if(timelines, [](const Timeline& each) { return !each.unknown_type.empty(); });
      odd != timelines.end())
    notes.push_back(unknown_type_note(odd->file, odd->unknown_type));

  Trace trace{.level = Level::kernels};
  std::map<std::string, std::uint32_t> places;
  for (Timeline& timeline : timelines) {
    trace.ranks.push_back(rank_of(timeline, places, trace.names));
    trace.world = std::max({trace.world, timeline.world, trace.ranks.back().rank + 1});
  }
  trace.communicators = communicators_of(timelines, trace.world, notes);
  finish_trace(trace);
  if (trace.began_unix_ns < kEarliestUnixNs) trace.began_unix_ns = 0;
  return trace;
}

}  // namespace collsight::imports
