#include "check/options.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace collsight::check {
namespace {

using bench::FaultKind;
using launch::BackendKind;

constexpr Bytes kUsualSmallest = 64;
constexpr Bytes kSizeFactor = 4;
/// Each is well past the size at which its transport reaches full bandwidth.
constexpr Bytes kLargestOverLoopback = Bytes{4} << 20U;
constexpr Bytes kLargestOnSharedGpu = Bytes{16} << 20U;
constexpr Bytes kLargestOnOwnGpus = Bytes{256} << 20U;
/// An input and an output; MPI's reductions may take as much again for themselves.
constexpr Bytes kBuffersOnGpu = 2;
constexpr Bytes kBuffersUnderMpi = 4;

/// A series takes as many samples as fit in its time, so that a sweep of some fifty takes seconds. Six are
/// the fewest that bound a median with a chance of 95%. NCCL keeps the times of only 64 kernels a channel for
/// its profiler, so no more may be queued at once.
constexpr bench::Method kCheckMethod{.timing = Timing::events,
                                     .precision = 0,
                                     .fewest_samples = 6,
                                     .most_samples = 50,
                                     .series_time = std::chrono::milliseconds{150},
                                     .checks = 2,
                                     .rotates = false,
                                     .memory = bench::Memory::plain,
                                     .diagnosed = true};

std::vector<Bytes> sizes_for(const CheckOptions& options, const launch::Placement& placement) {
  const Bytes usual_largest = placement.backend == BackendKind::mpi ? kLargestOverLoopback
                              : placement.sharing                   ? kLargestOnSharedGpu
                                                                    : kLargestOnOwnGpus;
  const Bytes largest = options.largest.value_or(std::max(usual_largest, options.smallest.value_or(0)));
  const Bytes smallest = options.smallest.value_or(std::min(kUsualSmallest, largest));
  if (smallest == 0 || smallest > largest) {
    throw Error("sizes from {} to {}: --min-bytes must be above 0 and at most --max-bytes",
                show_bytes(smallest), show_bytes(largest));
  }
  std::vector<Bytes> sizes{smallest};
  while (sizes.back() < largest) {
    sizes.push_back(sizes.back() > largest / kSizeFactor ? largest : sizes.back() * kSizeFactor);
  }
  return sizes;
}

void require_memory(Bytes size, const launch::Placement& placement) {
  const bool on_gpu = placement.backend == BackendKind::nccl;
  const std::optional<Bytes> memory =
      on_gpu ? std::ranges::min(placement.machine.gpus, {}, &launch::Gpu::memory).memory
             : placement.machine.memory;
  const int local_ranks = placement.launcher ? placement.launcher->local_ranks : placement.ranks;
  const Bytes buffers = (on_gpu ? kBuffersOnGpu : kBuffersUnderMpi) *
                        static_cast<Bytes>(on_gpu && !placement.sharing ? 1 : local_ranks);
  if (memory && size > *memory / buffers) {
    throw Error("{} buffers of {} do not fit in the {} of {} memory; lower --max-bytes", buffers,
                show_bytes(size), show_bytes(*memory), on_gpu ? "the GPU's" : "free");
  }
}

void require_possible(const bench::Fault& fault, const CheckOptions& options,
                      const launch::Placement& placement) {
  const auto refuse = [&fault](const std::string& why) {
    throw Error("--inject {}: {}", show_fault(fault), why);
  };
  if (const int highest = std::max(fault.rank, fault.peer.value_or(0)); highest >= placement.ranks) {
    refuse(fmt::format("there is no rank {}; the ranks are 0 to {}", highest, placement.ranks - 1));
  }
  if (fault.delay * 2 > options.timeout) refuse("so long a delay would look like a hang; raise --timeout");
  const bool below_kernels = fault.kind == FaultKind::slow_link || fault.kind == FaultKind::starved_proxy;
  if (below_kernels && options.level != format::Level::steps) refuse("only --level steps can show it");
  if (fault.kind == FaultKind::starved_proxy && placement.backend == BackendKind::mpi) {
    refuse("only NCCL has proxy threads, and this run uses MPI");
  }
  if (fault.kind != FaultKind::slow_link) return;
  if (!launch::installed(launch::kSocketProbe))
    refuse(fmt::format("{} is not installed", launch::kSocketProbe));
  if (std::ranges::count(options.faults, FaultKind::slow_link, &bench::Fault::kind) > 1) {
    refuse("only one link can be slow in a run");
  }
}

}  // namespace

bench::Plan plan_check(const CheckOptions& options, const launch::Placement& placement) {
  const std::vector<Bytes> sizes = sizes_for(options, placement);
  bench::Plan plan{.stages = {{.collectives = options.collectives, .sizes = sizes, .method = kCheckMethod}},
                   .time_limit = options.time_limit,
                   .faults = options.faults};
  require_memory(sizes.back(), placement);
  if (count_series(plan, placement.ranks) == 0) {
    throw Error("{} is too small to give each of {} ranks an element; raise --max-bytes",
                show_bytes(sizes.back()), placement.ranks);
  }
  for (const bench::Fault& fault : plan.faults) require_possible(fault, options, placement);
  require_testable(options.thresholds, plan.stages.front(), placement.ranks);
  return plan;
}

}  // namespace collsight::check
