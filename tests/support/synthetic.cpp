#include "support/synthetic.hpp"

#include <algorithm>
#include <random>

namespace collsight::test {
namespace {

using format::StepState;
using std::chrono::microseconds;

constexpr std::uint64_t kCount = 262144;
constexpr std::uint32_t kChannels = 2;
constexpr Nanos kSamplePeriod = std::chrono::milliseconds{50};

struct SimulatedRank {
  SegmentBuilder builder;
  std::unique_ptr<SegmentBuilder> kernels;
  std::array<std::uint32_t, 2> comms{};
  std::uint32_t kernel_name = 0;
  std::uint32_t nccl_name = 0;
  Nanos now = std::chrono::milliseconds{1};
  Nanos run_queue{};
  Nanos sampled{};
};

class Simulation {
 public:
  Simulation(const std::filesystem::path& folder, const SyntheticJob& job) : job_(job), random_(job.seed) {
    const int group = std::max(1, job.group);
    for (int rank = 0; rank < job.ranks; ++rank) {
      const int host = rank / job.ranks_per_host;
      format::Fields process = job.process;
      process.emplace("host", "node-" + std::to_string(host));
      const ClockFault clock = job.clocks.contains(host) ? job.clocks.at(host) : ClockFault{};
      SimulatedRank& each =
          ranks_.emplace_back(SimulatedRank{{folder, rank, job.ranks, process, clock, job.began}});
      const std::uint64_t ids = std::uint64_t{job.seed} << 32U;
      if (job.group > 0)
        each.comms[0] = each.builder.communicator(ids + 0x100000 + rank / group, rank % group, group);
      each.comms[1] =
          each.builder.communicator(ids + 0x200000 + rank % group, rank / group, job.ranks / group);
      each.builder.fact({}, {{"kind", "level"},
                             {"level", std::string(name(job.level))},
                             {"sample", std::to_string(job.sample)}});
      each.builder.fact(
          {}, {{"kind", "thread"}, {"thread", std::to_string(SegmentBuilder::kProxy)}, {"role", "progress"}});
      if (!job.gpu_kernels) continue;
      process["probe"] = "cupti";
      each.kernels = std::make_unique<SegmentBuilder>(folder, rank, job.ranks, process, clock, job.began);
      each.kernel_name = each.kernels->fact({}, {{"kind", "name"}, {"text", "gemm"}});
      each.nccl_name = each.kernels->fact({}, {{"kind", "name"}, {"text", "ncclDevKernel_AllReduce"}});
    }
  }

  Nanos run() {
    const int group = std::max(1, job_.group);
    for (iteration_ = 0; iteration_ < job_.iterations; ++iteration_) {
      for (int rank = 0; rank < job_.ranks; ++rank) compute(rank);
      for (int first = 0; job_.group > 0 && first < job_.ranks; first += group) reduce(0, first, 1, group);
      for (int first = 0; first < group; ++first) reduce(1, first, group, job_.ranks / group);
    }
    Nanos end{};
    for (SimulatedRank& each : ranks_) {
      each.builder.finish(each.now, format::WriterState::closed);
      if (each.kernels) each.kernels->finish(each.now, format::WriterState::exited);
      end = std::max(end, each.now);
    }
    return end;
  }

 private:
  Nanos up_to(Nanos most) { return Nanos{random_() % (most.count() + 1)}; }

  [[nodiscard]] Nanos delay(PlantedFault::Kind kind, int rank) const {
    Nanos sum{};
    for (const PlantedFault& fault : job_.faults) {
      const bool strikes = iteration_ >= fault.from && (iteration_ - fault.from) % fault.every == 0;
      if (fault.kind == kind && fault.rank == rank && strikes) sum += fault.delay;
    }
    return sum;
  }

  void compute(int rank) {
    SimulatedRank& each = ranks_[rank];
    const Nanos start = each.now + delay(PlantedFault::late_cpu, rank) +
                        (iteration_ == 0 && rank == job_.ranks - 1 ? job_.first_use : Nanos{});
    each.now = start + job_.compute + up_to(job_.jitter) + delay(PlantedFault::slow_kernels, rank);
    if (each.kernels) add_kernel(each, start, each.now, each.kernel_name);
  }

  static void add_kernel(const SimulatedRank& each, Nanos start, Nanos end, std::uint32_t name) {
    each.kernels->add(end, format::GpuActivityRecord{each.kernels->monotonic_ns(start),
                                                     each.kernels->monotonic_ns(end), 0, name});
  }

  /// One step to the next rank of the ring, or from the one before.
  static void transfer(SegmentBuilder& builder, format::TransferRecord what, Nanos begin, Nanos wire,
                       Nanos done) {
    what.id = builder.next_id();
    const auto step = [&](Nanos time, StepState state) {
      builder.add(time, format::SizedStep{{what.id, 0, static_cast<std::uint8_t>(state)}, 4 * kCount},
                  SegmentBuilder::kProxy);
    };
    builder.add(begin, what, SegmentBuilder::kProxy);
    step(begin, what.sends != 0 ? StepState::gpu : StepState::wire);
    step(wire, what.sends != 0 ? StepState::wire : StepState::flush);
    step(done, StepState::done);
    builder.add(done, format::TransferEnd{what.id}, SegmentBuilder::kProxy);
  }

  void sample(SimulatedRank& each) const {
    if (job_.level < format::Level::steps || each.now - each.sampled < kSamplePeriod) return;
    each.sampled = each.now;
    const std::uint64_t queued = job_.scheduler_figures ? each.run_queue.count() : format::kAbsent;
    each.builder.add(each.now, format::ThreadSampleRecord{SegmentBuilder::kProxy, 0, format::kAbsent, queued,
                                                          format::kAbsent});
  }

  void reduce(int comm, int first, int stride, int size) {
    Nanos last{};
    Nanos held_up{};
    const format::Level level = iteration_ % job_.sample == 0 ? job_.level : format::Level::ops;
    std::vector<Nanos> sending;
    for (int at = 0; at < size; ++at) {
      const int rank = first + at * stride;
      last = std::max(last, ranks_[rank].now);
      const Nanos extra = delay(PlantedFault::slow_link, rank) + delay(PlantedFault::starved_proxy, rank);
      sending.push_back(job_.transfer / 4 + up_to(job_.transfer / 20) + extra);
      held_up = std::max(held_up, extra);
    }
    for (int at = 0; at < size; ++at) {
      const int rank = first + at * stride;
      SimulatedRank& each = ranks_[rank];
      const Nanos starved = delay(PlantedFault::starved_proxy, rank);
      const Nanos end = last + job_.transfer + held_up + up_to(microseconds{20});
      format::OpRecord op = all_reduce(each.comms.at(comm), kCount);
      if (level == format::Level::ops) op.flags = 0;
      if (job_.tree) op.algorithm = 0;
      if (each.kernels) add_kernel(each, each.now - microseconds{1}, end, each.nccl_name);
      const std::uint32_t id = each.builder.enqueue(each.now - microseconds{5}, op);
      for (std::uint32_t channel = 0; level > format::Level::ops && channel < kChannels; ++channel) {
        each.builder.start(each.now, id, channel, starved + up_to(microseconds{10}));
        each.builder.end(job_.tree && at > 0 ? each.now + microseconds{50} : end, id, channel,
                         up_to(microseconds{10}));
      }
      if (level == format::Level::steps) {
        const int before = (at + size - 1) % size;
        const Nanos begin = each.now + starved / 2;
        transfer(each.builder, {0, id, 0, (at + 1) % size, 1, 0, 1}, begin, std::max(begin, last),
                 last + sending[at]);
        transfer(each.builder, {0, id, 0, before, 1, 0, 0}, begin, std::max(begin, last + sending[before]),
                 end);
      }
      each.now = end + microseconds{20};
      each.run_queue += starved + up_to(microseconds{5});
      sample(each);
    }
  }

  const SyntheticJob& job_;
  std::mt19937 random_;
  std::vector<SimulatedRank> ranks_;
  int iteration_ = 0;
};

}  // namespace

Nanos write_synthetic(const std::filesystem::path& folder, const SyntheticJob& job) {
  return Simulation(folder, job).run();
}

}  // namespace collsight::test
