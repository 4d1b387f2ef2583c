#include "workflows/bench/feasibility.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "workflows/bench/measure.hpp"

namespace collsight::measure {
namespace {

using bench::FaultKind;
using launch::BackendKind;

/// An input and an output; MPI's reductions may take as much again for themselves.
constexpr Bytes kBuffersOnGpu = 2;
constexpr Bytes kBuffersUnderMpi = 4;
/// CUDA's context and NCCL's own buffers take about a gigabyte of a large GPU.
constexpr Bytes kGpuReserve = Bytes{1} << 30U;
constexpr int kFirstCapabilityWithFloat8 = 9;

void require_groups(const bench::SweepSpec& stage, int ranks) {
  std::set<int> taken;
  for (const std::vector<int>& group : stage.groups) {
    if (group.empty()) throw Error("a group has no ranks");
    for (const int rank : group) {
      if (rank < 0 || rank >= ranks)
        throw Error("a group has rank {}, but the ranks are 0 to {}", rank, ranks - 1);
      if (!taken.insert(rank).second) throw Error("rank {} is twice in groups that run at once", rank);
    }
  }
}

void require_collective(Collective collective, const bench::SweepSpec& stage, int ranks,
                        const launch::Placement& placement) {
  if (collective == Collective::hypercube && !std::has_single_bit(static_cast<unsigned>(ranks)))
    throw Error("hypercube needs a power of two of ranks, not {}", ranks);
  for (const int root : has_root(collective) ? stage.roots : std::vector<int>{}) {
    if (root < 0 || root >= ranks) throw Error("--root {}: the ranks are 0 to {}", root, ranks - 1);
  }
  if (collective == Collective::all_to_all_v && !stage.traffic.matrix.empty()) {
    if (std::cmp_less(stage.traffic.matrix.size(), ranks))
      throw Error("the traffic matrix is for {} ranks, and there are {}", stage.traffic.matrix.size(), ranks);
    const Bytes needed = bench::size_of({.collective = collective, .traffic = &stage.traffic}, ranks);
    if (stage.sizes.size() != 1 || stage.sizes.front() < needed)
      throw Error("with a traffic matrix, -b and -e must be the same, and at least {}", needed);
  }
  for (const DataType type : stage.types) {
    const bool copied_as_bytes = !reduces(collective) && has_nccl(placement, 24);
    if (const auto obstacle = obstacle_to(type, placement); obstacle && !copied_as_bytes)
      throw Error("{}: {}", name(type), *obstacle);
    const Bytes largest = stage.sizes.empty() ? 0 : std::ranges::max(stage.sizes);
    if (placement.backend == BackendKind::mpi &&
        largest / total_size(collective, 1, type, ranks).value_or(1) > INT_MAX)
      throw Error("{} of {} is more elements than MPI takes in one call", show_bytes(largest), name(type));
  }
}

void require_method(const bench::Method& method, int ranks, const launch::Placement& placement) {
  if (method.graph_launches > 0 &&
      (method.timing != Timing::host || method.blocking != bench::Blocking::none))
    throw Error("-G, --cudagraph times whole graphs: it goes with neither -z nor another --timing than host");
  if (placement.backend == BackendKind::mpi) {
    if (method.graph_launches > 0) throw Error("-G, --cudagraph needs NCCL, and this run uses MPI");
    if (method.memory >= bench::Memory::registered)
      throw Error("-R, --local_register needs NCCL, and this run uses MPI");
    return;
  }
  const int needed = method.memory == bench::Memory::symmetric ? 27 : 19;
  if (method.memory >= bench::Memory::registered && !has_nccl(placement, needed))
    throw Error("-R, --local_register needs NCCL 2.{}, and this is {}", needed,
                placement.machine.nccl.version);
  if (method.timing == Timing::kernel && ranks == 1)
    throw Error("NCCL runs no kernel for a single rank; time it by events");
}

void require_fault(const bench::Fault& fault, const launch::Placement& placement, int ranks,
                   std::optional<Nanos> timeout) {
  const auto refuse = [&fault](const std::string& why) {
    throw Error("--inject {}: {}", show_fault(fault), why);
  };
  if (const int highest = std::max(fault.rank, fault.peer.value_or(0)); highest >= ranks)
    refuse(fmt::format("there is no rank {}; the ranks are 0 to {}", highest, ranks - 1));
  if (timeout && fault.delay * 2 > *timeout)
    refuse("so long a delay would look like a hang; raise --timeout");
  if (fault.kind == FaultKind::starved_proxy && placement.backend == BackendKind::mpi)
    refuse("only NCCL has proxy threads, and this run uses MPI");
  if (is_below_kernels(fault) && placement.sharing == launch::Sharing::direct)
    refuse("with --share-gpu direct no data passes a proxy thread or a socket; use --share-gpu threads");
  if (fault.kind == FaultKind::slow_link && !launch::installed(launch::kSocketProbe))
    refuse(fmt::format("{} is not installed", launch::kSocketProbe));
}

}  // namespace

void require_memory(Bytes size, const launch::Placement& placement, std::string_view flag) {
  const bool on_gpu = placement.backend == BackendKind::nccl;
  const std::optional<Bytes> memory =
      on_gpu ? std::ranges::min(placement.machine.gpus, {}, &launch::Gpu::memory).memory
             : placement.machine.memory;
  if (!memory) return;
  const int local_ranks = placement.launcher ? placement.launcher->local_ranks : placement.ranks;
  const auto sharers = static_cast<Bytes>(on_gpu && !placement.sharing ? 1 : local_ranks);
  const Bytes buffers = (on_gpu ? kBuffersOnGpu : kBuffersUnderMpi) * sharers;
  const Bytes largest = (*memory - (on_gpu ? std::min(kGpuReserve * sharers, *memory / 4) : 0)) / buffers;
  if (size > largest) {
    throw Error("{} buffers of {} do not fit in the {} of {} memory; lower {} to {} or less", buffers,
                show_bytes(size), show_bytes(*memory), on_gpu ? "the GPU's" : "free", flag,
                show_bytes(std::bit_floor(largest)));
  }
}

void require_faults(std::span<const bench::Fault> faults, const launch::Placement& placement, int ranks,
                    std::optional<Nanos> timeout) {
  for (const bench::Fault& fault : faults) require_fault(fault, placement, ranks, timeout);
  if (std::ranges::count(faults, FaultKind::slow_link, &bench::Fault::kind) > 1)
    throw Error("--inject: only one link can be slow in a run");
}

bool has_nccl(const launch::Placement& placement, int minor) {
  return placement.backend == BackendKind::nccl &&
         placement.machine.nccl.version_code() >= 20000 + minor * 100;
}

std::optional<std::string> obstacle_to(DataType type, const launch::Placement& placement) {
  const bool float8 = type == DataType::float8_e4m3 || type == DataType::float8_e5m2;
  if (!float8 || placement.backend == BackendKind::mpi) return std::nullopt;
  if (!has_nccl(placement, 24)) return "it needs NCCL 2.24, and this is " + placement.machine.nccl.version;
  for (const launch::Gpu& gpu : placement.machine.gpus) {
    if (gpu.capability < kFirstCapabilityWithFloat8)
      return "NCCL reduces it on Hopper and newer, not on " + gpu.name;
  }
  return std::nullopt;
}

void require_possible(const Request& request) {
  const launch::Placement& placement = request.placement;
  launch::worker_program(placement);
  for (const bench::SweepSpec& stage : request.plan.stages) {
    require_groups(stage, request.ranks());
    require_memory(buffer_size(stage), placement, "the largest size");
    for (const std::vector<int>& group : groups_of(stage, request.ranks())) {
      const auto ranks = static_cast<int>(group.size());
      require_method(stage.method, ranks, placement);
      for (const Collective collective : stage.collectives)
        require_collective(collective, stage, ranks, placement);
    }
  }
  if (count_series(request.plan, request.ranks()) == 0)
    throw Error("nothing to measure: no size gives each rank an element");
  require_faults(request.plan.faults, placement, request.ranks(), request.timeout);
}

}  // namespace collsight::measure
