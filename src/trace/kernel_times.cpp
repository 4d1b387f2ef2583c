#include "trace/kernel_times.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace collsight {
namespace {

using std::chrono::microseconds;

/// Between CUPTI's clock and the others, and from a launch to NCCL's report of it.
constexpr Nanos kLaunchSlack = microseconds{50};
/// NCCL reports the ops of one launch in one loop. Two launches are further apart.
constexpr Nanos kWithinLaunch = microseconds{4};

using Kernels = std::vector<const GpuActivity*>;

/// The ops that one kernel runs.
struct KernelLaunch {
  const Member* member = nullptr;
  std::vector<Op*> ops;

  [[nodiscard]] Nanos enqueued() const { return ops.front()->enqueued; }
  /// Its kernel began no sooner.
  [[nodiscard]] Nanos earliest() const {
    return (known(ops.front()->called) ? ops.front()->called : enqueued()) - kLaunchSlack;
  }
  /// The one that its kernel is named for.
  [[nodiscard]] Collective function() const {
    const Collective first = ops.front()->function;
    return is_send_or_recv(first) ? Collective::send_recv : first;
  }
};

Collective function_of_kernel(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, Collective>, 7> kNames{
      {{"SendRecv", Collective::send_recv},
       {"AllReduce", Collective::all_reduce},
       {"AllGatherV", Collective::broadcast},
       {"AllGather", Collective::all_gather},
       {"ReduceScatter", Collective::reduce_scatter},
       {"Broadcast", Collective::broadcast},
       {"Reduce", Collective::reduce}}};
  for (const auto& [part, function] : kNames) {
    if (name.find(part) != std::string_view::npos) return function;
  }
  return Collective::unknown;
}

bool lacks_times(const Op& op) { return !known(op.start) || (op.flags & format::kTimed) == 0; }

void add_launches(Member& member, std::map<Collective, std::vector<KernelLaunch>>& by_function) {
  std::vector<Op*> ops;
  for (std::vector<Op>* list : {&member.collectives, &member.messages}) {
    for (Op& op : *list) {
      if ((op.flags & format::kCopyEngine) == 0) ops.push_back(&op);
    }
  }
  std::ranges::stable_sort(ops, {}, &Op::enqueued);
  // Once there is a graph, NCCL reports every op from the GPU's stream, so later calls come first.
  const bool reports_at_once =
      std::ranges::none_of(ops, [](const Op* op) { return (op->flags & format::kFromGraph) != 0; });
  KernelLaunch* launch = nullptr;
  for (Op* op : ops) {
    const Nanos previous = launch != nullptr ? launch->ops.back()->enqueued : kUnknownTime;
    const bool joins = launch != nullptr && op->called < previous &&
                       ((known(op->called) && reports_at_once) || op->enqueued - previous < kWithinLaunch);
    if (joins) {
      launch->ops.push_back(op);
    } else {
      KernelLaunch next{&member, {op}};
      launch = &by_function[next.function()].emplace_back(std::move(next));
    }
  }
}

bool can_have_run(const GpuActivity& kernel, const KernelLaunch& launch) {
  return kernel.end >= kernel.start && std::ranges::all_of(launch.ops, [&kernel](const Op* op) {
           return !known(op->start) ||
                  (op->start >= kernel.start - kLaunchSlack && op->start <= kernel.end + kLaunchSlack);
         });
}

/// Each kernel is taken for the oldest launch that has had none. That is proven once no launch is left
/// waiting. A kernel with no launch shows that the two were out of step, and voids all before it.
Kernels kernels_of(std::span<const KernelLaunch> launches, const Kernels& kernels, Nanos traced_from) {
  const bool one_stream = std::ranges::all_of(
      kernels, [&kernels](const GpuActivity* each) { return each->stream == kernels.front()->stream; });
  Kernels found(launches.size());
  std::size_t next = 0;
  while (next < launches.size() && launches[next].enqueued() + kLaunchSlack < traced_from) ++next;
  std::size_t valid_from = next;
  std::size_t proven = next;
  bool doubtful = false;
  for (const GpuActivity* kernel : kernels) {
    const auto is_waiting = [&] {
      return next < launches.size() && launches[next].earliest() <= kernel->start;
    };
    if (!is_waiting()) {
      valid_from = proven = next;
      doubtful = false;
      continue;
    }
    const KernelLaunch& launch = launches[next];
    doubtful |= !can_have_run(*kernel, launch);
    found[next++] = kernel;
    if (is_waiting()) {
      // Two communicators' kernels may overtake each other.
      doubtful |= !one_stream && launches[next].member != launch.member;
      continue;
    }
    if (std::exchange(doubtful, false))
      std::ranges::fill(std::span(found).subspan(proven, next - proven), nullptr);
    proven = next;
  }
  std::ranges::fill(std::span(found).first(valid_from), nullptr);
  found.resize(proven);
  return found;
}

void time_launch(const KernelLaunch& launch, const GpuActivity& kernel) {
  for (Op* op : launch.ops) {
    if (!lacks_times(*op)) continue;
    op->start = kernel.start;
    op->end = std::min(kernel.end, kernel.start + kLongestKernel);
    op->open_channels = 0;
    op->flags = (op->flags | format::kTimed) & ~kEndsEarly;
  }
}

void time_rank(const Trace& trace, const Rank& rank, std::span<Member* const> members) {
  std::map<Collective, Kernels> kernels;
  for (const GpuActivity& activity : rank.activities) {
    if (trace.is_nccl_kernel(activity))
      kernels[function_of_kernel(trace.names[activity.name])].push_back(&activity);
  }
  std::map<Collective, std::vector<KernelLaunch>> by_function;
  for (Member* member : members) add_launches(*member, by_function);
  for (auto& [function, launches] : by_function) {
    std::ranges::stable_sort(launches, {}, &KernelLaunch::enqueued);
    const Kernels found = kernels_of(launches, kernels[function], rank.activities.front().start);
    for (std::size_t at = 0; at < found.size(); ++at) {
      if (found[at] != nullptr) time_launch(launches[at], *found[at]);
    }
  }
}

}  // namespace

void take_kernel_times(Trace& trace) {
  std::map<int, std::vector<Member*>> members;
  for (Communicator& comm : trace.communicators) {
    for (Member& member : comm.members) members[member.rank].push_back(&member);
  }
  for (const Rank& rank : trace.ranks) {
    // Under sampling each timed op stands for others, which would then count twice.
    if (!rank.activities.empty() && rank.sample == 1) time_rank(trace, rank, members[rank.rank]);
  }
}

}  // namespace collsight
