#include "workflows/trials/draw_jobs.hpp"

#include "workflows/trials/layouts.hpp"

namespace collsight::trials {
namespace {

/// Processes take turns on the GPU for milliseconds at a time, so a fault must be long beside that.
constexpr double kShortestDelayUs = 30e3;
constexpr double kLongestDelayUs = 120e3;
constexpr int kHealthyForEachFault = 4;

struct JobFault {
  std::optional<Cause> cause;
  std::string_view variant;  ///< Empty where it is drawn.
};

constexpr std::array<JobFault, 10> kJobFaults{{{Cause::late_rank, "input"},
                                               {Cause::late_rank, "gpu"},
                                               {Cause::late_rank, "stalls"},
                                               {Cause::uneven_stages, "gpu"},
                                               {Cause::uneven_work, "batches"},
                                               {Cause::uneven_work, "pauses"},
                                               {Cause::slowdown},
                                               {Cause::hang},
                                               {Cause::hang, "crash"},
                                               {Cause::mismatch}}};

bool can_have(const JobLayout& layout, const JobFault& fault) {
  if (fault.cause == Cause::uneven_stages) return layout.most_stages > 1;
  if (fault.variant == "batches" && !layout.has_replicas) return false;
  return !layout.is_compiled() ||
         (fault.variant != "gpu" && fault.variant != "batches" && fault.cause != Cause::mismatch);
}

std::string draw_variant(SeededRandom& random, const JobLayout& layout, Cause cause) {
  if (cause == Cause::mismatch)
    return layout.one_group && random.one_in(2) ? "extra" : random.one_of({"count", "type", "function"});
  const bool on_gpu = !layout.is_compiled() && random.one_in(2);
  if (cause == Cause::hang) return on_gpu ? "kernel" : "skip";
  // Only a pipeline's first stage reads input.
  return on_gpu || layout.most_stages > 1 ? "gpu" : "input";
}

void draw_culprits(SeededRandom& random, const JobLayout& layout, Trial& trial) {
  const int stages = layout.stages(trial.ranks);
  const int in_stage = trial.ranks / stages;
  const bool alone_in_stage = trial.variant == "gpu" && in_stage == 1;
  // A slow GPU and more layers look the same in a stage of one rank, but for this: a model's split stays.
  if (trial.cause == Cause::uneven_stages) {
    trial.rank = random.between(0, stages - 1) * in_stage;
    trial.culprit_count = in_stage;
    if (alone_in_stage) trial.onset = 0;
  } else if (trial.cause == Cause::late_rank && alone_in_stage) {
    // And the last stage's work can grow with the data.
    trial.rank = random.between(0, trial.ranks - 2);
    if (trial.onset == 0) trial.onset = trial.iterations / 2;
  } else if (trial.cause != Cause::uneven_work && trial.cause != Cause::slowdown) {
    trial.rank = random.between(0, (trial.variant == "input" ? in_stage : trial.ranks) - 1);
  }
}

Trial draw_job(SeededRandom& random, int ranks, const JobLayout& layout, const JobFault& fault) {
  Trial trial{.layout = std::string(layout.name),
              .ranks = ranks,
              .iterations = 40,
              .compute = from_us(random.between(3000, 8000)),
              .cause = fault.cause,
              .onset = random.between(14, 22),
              .variant = std::string(fault.variant),
              .seed = random.between(0, 999999)};
  if (fault.cause && fault.variant.empty()) trial.variant = draw_variant(random, layout, *fault.cause);
  if (fault.cause && !trial.stops_the_job()) {
    trial.delay = from_us(std::round(random.log_uniform(kShortestDelayUs, kLongestDelayUs)));
    if (fault.cause != Cause::slowdown && random.one_in(3)) trial.onset = 0;
  }
  if (fault.cause) draw_culprits(random, layout, trial);
  for (const char* habit : {"accumulates", "varies", "logs", "evaluates", "checkpoints"}) {
    if (random.one_in(3)) trial.habits.emplace_back(habit);
  }
  // A CPU that runs ahead would hide its own delays.
  const bool delays_cpu = trial.delay > Nanos{} && trial.variant != "gpu" && trial.variant != "batches";
  if (!delays_cpu && random.one_in(3)) trial.habits.emplace_back("runs_ahead");
  return trial;
}

}  // namespace

std::vector<Trial> draw_jobs(const Draw& draw, SeededRandom& random) {
  std::vector<Trial> trials;
  const auto deal = [&](const JobFault& fault, int count) {
    std::vector<const JobLayout*> layouts;
    for (const std::string& name : draw.layouts) {
      if (can_have(layout_named(name), fault)) random.insert(layouts, &layout_named(name));
    }
    for (std::size_t made = 0; std::cmp_less(made, count) && !layouts.empty(); ++made)
      random.insert(trials, draw_job(random, draw.ranks, *layouts[made % layouts.size()], fault));
  };
  for (const JobFault& fault : kJobFaults) deal(fault, draw.in_jobs);
  deal({}, kHealthyForEachFault * draw.in_jobs);
  std::ranges::stable_sort(trials, {},
                           [](const Trial& trial) { return layout_named(trial.layout).framework; });
  return trials;
}

}  // namespace collsight::trials
