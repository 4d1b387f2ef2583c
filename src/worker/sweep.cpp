#include "worker/sweep.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "worker/series_meter.hpp"

namespace collsight::bench {
namespace {

/// Where all-to-all comes last, the others leave it its share of the time.
Nanos latest_start(const SweepPoint& step, const SweepSpec& stage, Nanos limit) {
  const auto all = std::ssize(stage.collectives);
  if (stage.as_nccl_tests || step.call.collective == Collective::all_to_all) return limit;
  return limit / all * (all - std::ranges::count(stage.collectives, Collective::all_to_all));
}

/// Null on a rank that is in no group.
std::unique_ptr<Backend> join_group(Backend& world, const std::vector<std::vector<int>>& groups) {
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const auto place = std::ranges::find(groups[group], world.rank());
    if (place != groups[group].end())
      return world.split(static_cast<int>(group), static_cast<int>(place - groups[group].begin()));
  }
  return world.split(std::nullopt, 0);
}

class SweepRunner {
 public:
  SweepRunner(const Plan& plan, Backend& world, std::span<const RankPlace> places, Injector& injector,
              ProgressLog& progress, const std::function<void(const Series&)>& keep)
      : plan_(plan), world_(world), places_(places), injector_(injector), progress_(progress), keep_(keep) {}

  /// False if the run is to end.
  bool run(const SweepSpec& stage) {
    // Making or freeing a communicator or a buffer waits for every kernel on the GPU, and another rank's must
    // not be waiting for this one.
    align();
    const Connection part(stage.groups.empty() ? nullptr : join_group(world_, stage.groups).release());
    Backend* group = stage.groups.empty() ? &world_ : part.get();
    align();
    if (group != nullptr) group->reserve(buffer_size(stage), stage.method.memory);
    align();
    const bool goes_on = run_steps(stage, group);
    align();
    return goes_on;
  }

 private:
  void align() {
    progress_.count_call();
    world_.align();
  }

  bool run_steps(const SweepSpec& stage, Backend* group) {
    const std::vector<SweepPoint> steps = steps_of(stage, world_.ranks());
    const std::vector<std::vector<int>> groups = groups_of(stage, world_.ranks());
    SeriesMeter meter(stage, world_, group, injector_, progress_);
    const bool endless = stage.cycles == 0 && !steps.empty();
    for (std::size_t index = 0; index < steps.size() || endless; ++index, completed_ += groups.size()) {
      SweepPoint step = steps[index % steps.size()];
      step.cycle += static_cast<int>(index / steps.size());
      if (&stage == &plan_.stages.front()) start_faults(index, steps.size(), stage.method);
      if (endless && meter.elapsed() > plan_.time_limit) break;
      if (meter.elapsed() > latest_start(step, stage, plan_.time_limit)) continue;
      progress_.begin_series(completed_,
                             fmt::format("{} of {}", name(step.call.collective), show_bytes(step.size)));
      std::vector<Series> series = meter.measure(step);
      for (std::size_t at = 0; at < groups.size(); ++at) keep_(labelled(series[at], step, stage, groups[at]));
      const auto spoilt = [](const Series& one) { return !one.wrong_results.empty(); };
      if (stage.method.diagnosed && std::ranges::any_of(series, spoilt)) return false;
    }
    return true;
  }

  void start_faults(std::size_t index, std::size_t steps, const Method& method) {
    for (const Fault& fault : plan_.faults) {
      const bool ends_run = fault.fatal() && (method.diagnosed || fault.kind != FaultKind::wrong_data);
      if (index == (ends_run ? steps / 2 : 0)) injector_.start(fault);
    }
  }

  Series& labelled(Series& series, const SweepPoint& step, const SweepSpec& stage,
                   const std::vector<int>& members) const {
    series.ranks = static_cast<int>(members.size());
    const Call call = call_of(step, stage, series.ranks);
    series.collective = call.collective;
    series.size = size_of(call, series.ranks);
    series.type = call.type;
    series.in_place = call.in_place;
    if (reduces(call.collective)) series.reduction = call.reduction;
    if (has_root(call.collective)) series.root = call.root;
    series.timing = stage.method.timing;
    series.synchronised = stage.method.blocking != Blocking::none;
    if (!stage.groups.empty()) series.members = members;
    std::set<std::string_view> nodes;
    for (const int member : members) nodes.insert(places_[static_cast<std::size_t>(member)].node);
    series.nodes = static_cast<int>(nodes.size());
    series.tier = stage.tier;
    if (stage.cycles != 1) series.run = step.cycle;
    return series;
  }

  const Plan& plan_;
  Backend& world_;
  std::span<const RankPlace> places_;
  Injector& injector_;
  ProgressLog& progress_;
  const std::function<void(const Series&)>& keep_;
  std::size_t completed_ = 0;
};

}  // namespace

void sweep(const Plan& plan, Backend& world, std::span<const RankPlace> places, Injector& injector,
           ProgressLog& progress, const std::function<void(const Series&)>& keep) {
  SweepRunner sweep(plan, world, places, injector, progress, keep);
  for (const SweepSpec& stage : plan.stages) {
    if (!sweep.run(stage)) break;
  }
}

}  // namespace collsight::bench
