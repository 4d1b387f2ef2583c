#include "worker/plan.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launch/placement.hpp"

namespace collsight::bench {
namespace {

/// nccl-tests keeps each rank's share aligned to this.
constexpr Bytes kShareGrain = 16;
constexpr Bytes kWidestElement = 8;

std::vector<Call> kinds_of_call(const SweepSpec& stage, int smallest_group) {
  const std::vector<int> roots = stage.roots.empty() ? launch::ranks_from(0, smallest_group) : stage.roots;
  std::vector<Call> calls;
  for (const Collective collective : stage.collectives) {
    for (const DataType type : stage.types) {
      for (const Reduction reduction : reduces(collective) ? stage.reductions : std::vector{Reduction::sum}) {
        for (const int root : has_root(collective) ? roots : std::vector{0})
          calls.push_back({.collective = collective, .type = type, .reduction = reduction, .root = root});
      }
    }
  }
  return calls;
}

}  // namespace

std::vector<SweepPoint> steps_of(const SweepSpec& stage, int ranks) {
  const std::vector<std::vector<int>> groups = groups_of(stage, ranks);
  const auto [smallest, largest] = std::ranges::minmax_element(groups, {}, &std::vector<int>::size);
  std::vector<SweepPoint> steps;
  for (Call call : kinds_of_call(stage, static_cast<int>(smallest->size()))) {
    for (int cycle = 0; cycle < std::max(stage.cycles, 1); ++cycle) {
      for (const Bytes size : stage.sizes) {
        call.in_place = false;
        steps.push_back({call, size, cycle});
        call.in_place = true;
        if (stage.in_place) steps.push_back({call, size, cycle});
      }
    }
  }
  if (stage.as_nccl_tests) return steps;
  std::erase_if(steps, [&, most = static_cast<int>(largest->size())](const SweepPoint& step) {
    return call_of(step, stage, most).count == 0;
  });
  std::ranges::stable_sort(steps, {}, [](const SweepPoint& step) {
    return std::tuple(step.call.collective == Collective::all_to_all, step.cycle, step.size);
  });
  return steps;
}

Call call_of(const SweepPoint& step, const SweepSpec& stage, int ranks) {
  Call call = step.call;
  const Bytes element = call.element();
  call.count = step.size / total_size(call.collective, 1, call.type, ranks).value_or(1);
  if (stage.as_nccl_tests && counts_per_rank(call.collective))
    call.count -= call.count % (kShareGrain / element);
  call.offset = static_cast<Bytes>(stage.method.unalign) * element;
  call.traffic = &stage.traffic;
  return call;
}

std::vector<std::vector<int>> groups_of(const SweepSpec& stage, int ranks) {
  return stage.groups.empty() ? std::vector(1, launch::ranks_from(0, ranks)) : stage.groups;
}

Bytes buffer_size(const SweepSpec& stage) {
  return std::max<Bytes>(stage.sizes.empty() ? 0 : std::ranges::max(stage.sizes), kWidestElement) +
         static_cast<Bytes>(stage.method.unalign) * kWidestElement;
}

std::size_t count_series(const Plan& plan, int ranks) {
  std::size_t count = 0;
  for (const SweepSpec& stage : plan.stages)
    count += steps_of(stage, ranks).size() * std::max<std::size_t>(stage.groups.size(), 1);
  return count;
}

std::vector<Collective> parse_collectives(std::string_view text) {
  std::vector<Collective> collectives;
  for (const std::string_view word : split(text, ',')) {
    const Collective collective = from_name<Collective>(word).value_or(Collective::unknown);
    if (!synchronises(collective) || collective == Collective::barrier) {
      throw Error("cannot sweep \"{}\"; expected all_reduce, all_gather, reduce_scatter or all_to_all", word);
    }
    if (std::ranges::count(collectives, collective) == 0) collectives.push_back(collective);
  }
  return collectives;
}

}  // namespace collsight::bench
