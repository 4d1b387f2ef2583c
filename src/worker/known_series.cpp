#include "worker/known_series.hpp"

#include <algorithm>
#include <utility>

#include "probes/writer/environment.hpp"
#include "worker/plan.hpp"
#include "worker/task.hpp"
#include "worker/worker.hpp"

namespace collsight::bench {

bool serve_rest_of_plan(std::span<const std::string> arguments, World& world) {
  const std::string letters = record::variable(kKnownSeriesVariable);
  if (letters.empty()) return false;
  Plan plan = plan_from_arguments(arguments);
  std::vector<double> own;
  for (const SweepSpec& stage : plan.stages) own.resize(own.size() + stage.sizes.size());
  for (std::size_t at = 0; at < std::min(own.size(), letters.size()); ++at)
    own[at] = letters[at] == '1' ? 1 : 0;

  std::vector<double> known;
  run_task(plan.progress, world, [&](Backend& backend, ProgressLog& /*progress*/) {
    std::vector<double> all = backend.gather(own);
    if (backend.rank() == world.own_ranks().front()) known = std::move(all);
  });
  std::size_t at = 0;
  for (SweepSpec& stage : plan.stages) {
    for (const Bytes size : std::exchange(stage.sizes, {})) {
      if (known.at(at++) == 0) stage.sizes.push_back(size);
    }
  }
  std::erase_if(plan.stages, [](const SweepSpec& stage) { return stage.sizes.empty(); });
  // A worker needs a stage, and an empty one measures nothing.
  if (plan.stages.empty()) plan.stages.emplace_back();
  run_worker(to_arguments(plan), world);
  return true;
}

}  // namespace collsight::bench
