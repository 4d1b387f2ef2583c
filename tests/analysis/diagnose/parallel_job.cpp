#include "analysis/diagnose/parallel_job.hpp"

#include <random>

namespace collsight::test {
namespace {

enum JobGroup : std::uint8_t { kTensorGroup, kDataGroup, kPipelineGroup };

struct SimulatedCall {
  Collective function{};
  int peer = -1;
  std::uint64_t count = 0;
  std::string key;  ///< The same in all the calls that it waits for.
};

struct SimulatedKernel {
  JobGroup group{};
  std::vector<SimulatedCall> calls;
  Nanos issued = kUnknownTime;
  Nanos start = kUnknownTime;
  Nanos end = kUnknownTime;
};

struct Instruction {
  Nanos work{};
  int issues = -1;
  int awaits = -1;
  bool ends_iteration = false;
};

/// One rank's program.
class RankProgram {
 public:
  RankProgram(const ParallelJob& job, int rank)
      : places{rank % job.tensor, rank / job.tensor % job.replicas, job.stage_of(rank)},
        sizes{job.tensor, job.replicas, job.stages},
        ids{0x1000U + rank / job.tensor, 0x2000U + job.stage_of(rank) * job.tensor + rank % job.tensor,
            0x3000U + rank % (job.replicas * job.tensor)},
        job_(job),
        rank_(rank),
        random_(job.seed * 4096 + rank) {
    const bool goes_on = job.stops && *job.stops >= 0 && *job.stops != rank;
    for (iteration_ = 0; iteration_ < job.iterations + (goes_on ? 1 : 0); ++iteration_) iterate();
  }

  std::array<int, 3> places;
  std::array<int, 3> sizes;
  std::array<unsigned, 3> ids;
  std::vector<Instruction> instructions;
  std::vector<SimulatedKernel> kernels;

 private:
  void work(Nanos time) {
    instructions.push_back({scaled(time, std::uniform_real_distribution(0.99, 1.01)(random_))});
  }
  void await(int kernel) { instructions.push_back({.awaits = kernel}); }

  int issue(JobGroup group, std::vector<SimulatedCall> calls) {
    if (sizes.at(group) == 1 || calls.empty()) return -1;
    for (SimulatedCall& call : calls) {
      const bool sends = call.function == Collective::send;
      call.key = call.peer < 0 ? std::to_string(ids.at(group))
                               : fmt::format("{} {}>{}", ids.at(group), sends ? places[2] : call.peer,
                                             sends ? call.peer : places[2]);
      call.key += fmt::format(" #{}", counts_[call.key]++);
    }
    kernels.push_back({group, std::move(calls)});
    instructions.push_back({.issues = static_cast<int>(kernels.size()) - 1});
    return instructions.back().issues;
  }
  int issue(JobGroup group, Collective function, std::uint64_t count) {
    return issue(group, {{function, -1, count}});
  }

  [[nodiscard]] std::uint64_t activations() const {
    return job_.sizes_vary ? 10'000 + std::mt19937(job_.seed + iteration_)() % 10'000 : 16'384;
  }

  void pass(bool backward, bool reduces) {
    const bool shards = job_.sharing == ParallelJob::Sharing::shards;
    int gathered = shards ? issue(kDataGroup, Collective::all_gather, 500'000) : -1;
    for (int layer = 0; layer < job_.layers; ++layer) {
      await(gathered);
      if (shards && layer + 1 < job_.layers) gathered = issue(kDataGroup, Collective::all_gather, 500'000);
      work(scaled(job_.forward * (backward ? 2 : 1), job_.pace(rank_, iteration_)));
      await(issue(kTensorGroup, Collective::all_reduce, activations()));
      if (!reduces) continue;
      reduced_ = shards ? issue(kDataGroup, Collective::reduce_scatter, 500'000)
                        : issue(kDataGroup, Collective::all_reduce, layer == 0 ? 250'000 : 6'000'000);
    }
  }

  /// A peer outside the pipeline is left out.
  void exchange(int receiver, int sender) {
    std::vector<SimulatedCall> calls;
    if (receiver >= 0 && receiver < job_.stages) calls.push_back({Collective::send, receiver, activations()});
    if (sender >= 0 && sender < job_.stages) calls.push_back({Collective::recv, sender, activations()});
    await(issue(kPipelineGroup, calls));
  }

  /// One forward and one backward pass in turn, once the pipeline is full.
  void run_micro_batches() {
    const int before = places[2] - 1;
    const int next = places[2] + 1;
    const int ahead = std::min(job_.micro_batches, job_.stages - next);
    int done = 0;
    const auto backward = [&] { pass(true, ++done == job_.micro_batches || job_.reduces_each); };
    for (int at = 0; at < ahead; ++at) {
      exchange(-1, before);
      pass(false, false);
      exchange(next, -1);
    }
    if (ahead < job_.micro_batches) exchange(-1, before);
    for (int at = ahead; at < job_.micro_batches; ++at) {
      pass(false, false);
      exchange(next, next);
      backward();
      exchange(before, at + 1 < job_.micro_batches ? before : -1);
    }
    for (int at = 0; at < ahead; ++at) {
      exchange(-1, next);
      backward();
      exchange(before, -1);
    }
  }

  void iterate() {
    work(500us + job_.input(rank_, iteration_) + (iteration_ == 0 ? 300ms : 0ms));
    run_micro_batches();
    await(reduced_);
    if (job_.clips) await(issue(kDataGroup, Collective::all_reduce, 1));
    work(1ms);
    const auto is_due = [this](int every) { return every > 0 && iteration_ % every == every - 1; };
    if (is_due(job_.logs_every)) await(issue(kDataGroup, Collective::all_reduce, 2));
    for (int batch = 0; is_due(job_.evaluates_every) && batch < 5; ++batch) {
      pass(false, false);
      await(issue(kDataGroup, Collective::all_gather, 4096));
    }
    instructions.push_back({.ends_iteration = true});
  }

  const ParallelJob& job_;
  int rank_;
  std::mt19937 random_;
  std::map<std::string, int> counts_;
  int iteration_ = 0;
  int reduced_ = -1;
};

class JobSimulation {
 public:
  explicit JobSimulation(const ParallelJob& job) : job_(job), states_(job.ranks()) {
    for (int rank = 0; rank < job.ranks(); ++rank) programs_.emplace_back(job, rank);
    for (bool moved = true; std::exchange(moved, false);) {
      for (int rank = 0; rank < job.ranks(); ++rank) {
        while (run_work(rank) || run_kernels(rank)) moved = true;
      }
    }
  }

  [[nodiscard]] Nanos time() const { return ends_.at(job_.iterations - 1) - ends_.front(); }

  void write(const std::filesystem::path& folder) const {
    const Nanos end = std::ranges::max(states_, {}, &RankState::now).now;
    for (int rank = 0; rank < job_.ranks(); ++rank) {
      const RankProgram& program = programs_[rank];
      const int host = job_.clocks_apart > 0s ? job_.stage_of(rank) : 0;
      SegmentBuilder builder(folder, rank, job_.ranks(),
                             {{"host", host == 0 ? "node" : fmt::format("node-{}", host)}},
                             {host * job_.clocks_apart});
      std::array<std::uint32_t, 3> comms{};
      for (const JobGroup group : {kTensorGroup, kDataGroup, kPipelineGroup}) {
        if (program.sizes.at(group) > 1)
          comms.at(group) =
              builder.communicator(program.ids.at(group), program.places.at(group), program.sizes.at(group));
      }
      for (const SimulatedKernel& kernel : program.kernels) {
        if (known(kernel.issued)) record(kernel, comms.at(kernel.group), builder);
      }
      builder.finish(end + job_.stands_for, job_.stops ? WriterState::open : WriterState::closed);
    }
  }

 private:
  struct RankState {
    Nanos now = 1ms;
    std::size_t next = 0;
    std::array<std::deque<int>, 3> queues;
    std::array<Nanos, 3> free{};
  };

  static void record(const SimulatedKernel& kernel, std::uint32_t comm, SegmentBuilder& builder) {
    for (const SimulatedCall& call : kernel.calls) {
      format::OpRecord op = all_reduce(comm, call.count);
      op.function = static_cast<std::uint8_t>(call.function);
      const std::uint32_t id = builder.enqueue(
          kernel.issued, call.peer < 0 ? op : message(comm, op.function, call.peer, call.count));
      if (known(kernel.start)) builder.start(kernel.start, id);
      if (known(kernel.end)) builder.end(kernel.end, id);
    }
  }

  bool run_work(int rank) {
    RankState& state = states_[rank];
    RankProgram& program = programs_[rank];
    if (state.next == program.instructions.size()) return false;
    const Instruction& next = program.instructions[state.next];
    if (next.awaits >= 0 && !known(program.kernels[next.awaits].end)) return false;
    if (next.awaits >= 0) state.now = std::max(state.now, program.kernels[next.awaits].end);
    state.now += next.work;
    if (next.issues >= 0) {
      program.kernels[next.issues].issued = state.now += 25us;
      state.queues.at(program.kernels[next.issues].group).push_back(next.issues);
    }
    if (next.ends_iteration && rank == 0) ends_.push_back(state.now);
    ++state.next;
    return true;
  }

  /// A communicator runs one kernel at a time.
  bool run_kernels(int rank) {
    RankState& state = states_[rank];
    for (const JobGroup group : {kTensorGroup, kDataGroup, kPipelineGroup}) {
      if (state.queues.at(group).empty()) continue;
      SimulatedKernel& kernel = programs_[rank].kernels[state.queues.at(group).front()];
      if (!known(kernel.start)) {
        kernel.start = std::max(kernel.issued, state.free.at(group)) + 5us;
        for (const SimulatedCall& call : kernel.calls) arrivals_[call.key].push_back(kernel.start);
        return true;
      }
      Nanos ready{};
      for (const SimulatedCall& call : kernel.calls) {
        const std::vector<Nanos>& starts = arrivals_[call.key];
        const bool all_there = std::ssize(starts) == (call.peer < 0 ? programs_[rank].sizes.at(group) : 2);
        ready = std::max(ready, all_there ? std::ranges::max(starts) : Nanos::max());
      }
      if (ready == Nanos::max()) continue;
      state.free.at(group) = kernel.end = ready + (group == kDataGroup ? job_.transfer : job_.transfer / 3);
      state.queues.at(group).pop_front();
      return true;
    }
    return false;
  }

  const ParallelJob& job_;
  std::vector<RankProgram> programs_;
  std::vector<RankState> states_;
  std::map<std::string, std::vector<Nanos>> arrivals_;
  std::vector<Nanos> ends_;
};

}  // namespace

Nanos write_parallel_job(const std::filesystem::path& folder, const ParallelJob& job) {
  const JobSimulation simulation(job);
  simulation.write(folder);
  return simulation.time();
}

JudgedJob judge(const ParallelJob& job) {
  const Scratch scratch;
  const Nanos time = write_parallel_job(scratch.path(), job);
  return {diagnose(read_recording(scratch.path())), time};
}

}  // namespace collsight::test
