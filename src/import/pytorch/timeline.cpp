#include "import/pytorch/timeline.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/lookup.hpp"
#include "base/transformed.hpp"

namespace collsight::imports {
namespace {

/// September 2001. A clock that reads less does not count from 1970.
constexpr std::int64_t kEarliestUnixNs = 1'000'000'000'000'000'000;

void drop_those_without_nccl(std::vector<Timeline>& timelines, Joining& joining) {
  const auto lacks_nccl = [](const Timeline& timeline) { return timeline.calls.empty(); };
  const auto first = std::ranges::find_if(timelines, lacks_nccl);
  if (first == timelines.end()) return;
  const bool has_kernels = std::ranges::count(first->activities, format::Activity::range,
                                              &GpuActivity::kind) < std::ssize(first->activities);
  ImportNote note{!has_kernels ? ImportCode::no_gpu_kernels : ImportCode::no_nccl_kernels, first->file};
  if (!first->backend.empty() && first->backend != "nccl") note.names = {first->backend};
  note.count = std::erase_if(timelines, lacks_nccl) - 1;
  if (!timelines.empty()) return joining.note(std::move(note));
  throw Error("{}: holds no collective to read: {}", note.place,
              note.code == ImportCode::no_nccl_kernels ? "none of its GPU kernels is NCCL's"
              : note.names.empty()
                  ? "it has no GPU kernels; profile with ProfilerActivity.CUDA"
                  : "it has no GPU kernels, and its backend is " + note.names.front() + ", not NCCL");
}

/// A schedule that repeats writes a file for each rank and each turn.
std::vector<Timeline> choose_timelines(std::vector<Timeline> timelines, Joining& joining) {
  std::ranges::stable_sort(timelines, {}, [](const Timeline& each) { return each.calls.front().op.start; });
  std::vector<std::map<int, Timeline>> runs(1);
  for (Timeline& timeline : timelines) {
    const int rank = timeline.rank.value_or(0);
    if (const auto earlier = runs.back().find(rank); earlier != runs.back().end()) {
      if (earlier->second.calls.front().op.start == timeline.calls.front().op.start) {
        joining.note({ImportCode::profile_repeated, timeline.file, {earlier->second.file}});
        continue;
      }
      runs.emplace_back();
    }
    runs.back().emplace(rank, std::move(timeline));
  }
  std::vector<Timeline> chosen;
  for (auto& [rank, timeline] : runs[joining.choose_run(runs.size())]) chosen.push_back(std::move(timeline));
  return chosen;
}

void number_the_nameless(std::vector<Timeline>& timelines, Joining& joining) {
  int next = 0;
  for (const Timeline& timeline : timelines) next = std::max(next, timeline.rank.value_or(-1) + 1);
  const int first = next;
  for (Timeline& timeline : timelines) {
    if (timeline.rank) continue;
    if (next == first)
      joining.note({.code = ImportCode::ranks_numbered, .place = timeline.file, .ranks = {first}});
    timeline.rank = next++;
  }
}

Rank rank_of(Timeline& timeline, NameTable& names) {
  Rank rank{
      .rank = timeline.rank.value_or(0), .host = timeline.host, .library = "nccl", .level = Level::kernels};
  if (!timeline.nccl_version.empty()) rank.settings["nccl_version"] = timeline.nccl_version;
  const auto shared = transformed(timeline.names.names(), [&](auto& name) { return names.number_of(name); });
  rank.activities = std::move(timeline.activities);
  for (GpuActivity& activity : rank.activities) activity.name = shared[activity.name];
  if (!std::ranges::is_sorted(rank.activities, {}, &GpuActivity::start))
    std::ranges::sort(rank.activities, {}, &GpuActivity::start);
  return rank;
}

}  // namespace

Trace trace_of(std::vector<Timeline> timelines, Joining& joining) {
  drop_those_without_nccl(timelines, joining);
  for (Timeline& timeline : timelines)
    std::ranges::stable_sort(timeline.calls, {}, [](const KernelCall& call) { return call.op.start; });
  number_the_nameless(timelines, joining);
  timelines = choose_timelines(std::move(timelines), joining);

  if (const auto* odd = first_where(timelines, [](const auto& each) { return !each.unknown_type.empty(); }))
    joining.note({ImportCode::unknown_torch_type, odd->file, {odd->unknown_type}});

  Trace trace{.level = Level::kernels};
  NameTable names;
  for (Timeline& timeline : timelines) {
    trace.ranks.push_back(rank_of(timeline, names));
    trace.world = std::max({trace.world, timeline.world, trace.ranks.back().rank + 1});
  }
  trace.names = names.names();
  trace.communicators = communicators_of(timelines, trace.world, joining);
  finish_trace(trace);
  if (trace.began_unix_ns < kEarliestUnixNs) trace.began_unix_ns = 0;
  return trace;
}

}  // namespace collsight::imports
