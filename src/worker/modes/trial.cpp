#include "worker/modes/trial.hpp"

#include <algorithm>
#include <barrier>
#include <cstdlib>
#include <random>
#include <thread>

#include "base/error.hpp"
#include "base/files.hpp"
#include "model/measurements_file.hpp"
#include "worker/injector.hpp"
#include "worker/trial.hpp"

namespace collsight::trials {
namespace {

using bench::Backend;
using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;
using std::chrono::milliseconds;

/// How long a job is left hanging before it is aborted, as a framework's time-out would.
constexpr Nanos kHangFor = milliseconds{1300};
constexpr Nanos kMismatchFor = milliseconds{200};
/// Real ranks never work for exactly as long as each other.
constexpr double kComputeJitter = 0.01;

/// Changes the environment while none of the process's ranks is reading it.
class Rendezvous {
 public:
  explicit Rendezvous(bench::World& world)
      : world_(world), first_(world.own_ranks().front()), all_(std::ssize(world.own_ranks())) {}

  void meet() { all_.arrive_and_wait(); }

  bench::OwnedBackend connect(int rank, const ForcedChoice& choice, Bytes size) {
    meet();
    if (rank == first_ && choice.algorithm != Algorithm::unknown) {
      // Other collectives keep their own choices: only all-reduce has a tree.
      ::setenv("NCCL_ALGO", fmt::format("allreduce:{}", name(choice.algorithm)).c_str(), 1);
      ::setenv("NCCL_PROTO", std::string(name(choice.protocol)).c_str(), 1);
    }
    meet();
    bench::OwnedBackend backend(world_.connect(rank).release());
    meet();
    backend->reserve(2 * size);
    return backend;
  }

 private:
  bench::World& world_;
  int first_;
  std::barrier<> all_;
};

/// Holds a fault at the strength that gives the trial's slow-down, whatever the machine.
class Throttle {
 public:
  Throttle(const Trial& trial, bench::Injector& injector, Nanos baseline)
      : trial_(trial), injector_(injector), baseline_(baseline), wanted_(scaled(baseline, trial.slowdown)) {
    constexpr int kSendsInACollective = 24;
    strength_ = trial.cause == Cause::late_rank ? wanted_ : wanted_ / kSendsInACollective;
    if (trial.cause == Cause::starved_proxy) injector.start({bench::FaultKind::starved_proxy, rank()});
    apply();
  }

  void adjust(Nanos iteration) {
    constexpr double kLargestStep = 1.5;
    if (trial_.cause == Cause::late_rank) return;
    const double change = share(wanted_, std::max(iteration - baseline_, Nanos{1}));
    strength_ =
        std::clamp<Nanos>(scaled(strength_, std::clamp(std::sqrt(change), 1 / kLargestStep, kLargestStep)),
                          microseconds{1}, wanted_);
    apply();
  }

 private:
  [[nodiscard]] int rank() const { return trial_.rank.value_or(0); }

  void apply() {
    if (trial_.cause == Cause::starved_proxy) return injector_.set_starvation_burst(strength_);
    injector_.stop();
    injector_.start(
        {trial_.cause == Cause::late_rank ? bench::FaultKind::late_rank : bench::FaultKind::slow_link, rank(),
         std::nullopt, strength_});
  }

  const Trial& trial_;
  bench::Injector& injector_;
  Nanos baseline_;
  Nanos wanted_;
  Nanos strength_{};
};

bench::Call wrong_call(const Trial& trial) {
  bench::Call call =
      bench::call_of_size(trial.variant == "function" ? Collective::reduce_scatter : Collective::all_reduce,
                          trial.size, trial.ranks);
  if (trial.variant == "count") call.count *= 2;
  if (trial.variant == "type") call.type = DataType::int32;
  return call;
}

/// The last collective, which may never end.
void break_down(const Trial& trial, Backend& backend, bench::Injector& injector) {
  const bool at_fault = trial.rank == backend.rank();
  const std::jthread time_out([&] {
    std::this_thread::sleep_for(trial.cause == Cause::hang ? kHangFor : kMismatchFor);
    backend.abort();
  });
  if (at_fault && trial.variant == "skip") return;
  if (at_fault && trial.variant == "link") {
    injector.start({bench::FaultKind::slow_link, backend.rank(), std::nullopt, kHangFor + kMismatchFor});
  }
  try {
    const bool differs = at_fault && trial.cause == Cause::mismatch;
    backend.enqueue(differs ? wrong_call(trial)
                            : bench::call_of_size(Collective::all_reduce, trial.size, trial.ranks));
    backend.wait();
  } catch (const Error& error) {
    fmt::print("trial {}, rank {}: {}\n", trial.number, backend.rank(), error.what());
  }
  injector.stop();
}

void write_times(const std::filesystem::path& file, std::span<const Nanos> times) {
  std::string text;
  for (const Nanos time : times) text += fmt::format("{:.1f}\n", to_us(time));
  write_file(file, text);
}

std::vector<Nanos> iterate(const Trial& trial, Backend& usual, Backend* poor, bench::Injector& injector,
                           bench::ProgressLog& progress) {
  std::mt19937 random(static_cast<unsigned>(trial.number * trial.ranks + usual.rank()));
  std::uniform_real_distribution<double> jitter(1 - kComputeJitter, 1 + kComputeJitter);
  std::optional<Throttle> throttle;
  std::vector<Nanos> times;
  usual.align();
  progress.begin_series(0, fmt::format("trial {}", trial.number));
  for (int iteration = 0; iteration < (trial.stops_the_job() ? trial.onset : trial.iterations); ++iteration) {
    const Clock::time_point began = Clock::now();
    if (iteration == trial.onset && trial.rank == usual.rank())
      throttle.emplace(trial, injector, baseline_of(times));
    std::this_thread::sleep_until(began + scaled(trial.compute, jitter(random)));
    Backend& backend = poor != nullptr && iteration >= trial.onset ? *poor : usual;
    injector.before_collective();
    progress.count_call();
    backend.enqueue(bench::call_of_size(Collective::all_reduce, trial.size, trial.ranks));
    backend.take_times();
    times.push_back(Clock::now() - began);
    if (throttle) throttle->adjust(times.back());
  }
  injector.stop();
  return times;
}

}  // namespace

void run_trial(const TrialTask& task, bench::OwnRanks& ranks) {
  const Trial trial = trial_from(task.trial);
  Rendezvous rendezvous(ranks.world());
  std::filesystem::create_directories(task.recording);
  ::setenv("COLLSIGHT_DIR", task.recording.c_str(), 1);
  ranks.each([&](int rank, bench::ProgressLog& progress) {
    const bench::OwnedBackend usual = rendezvous.connect(rank, trial.choice, trial.size);
    const bench::OwnedBackend poor = trial.cause == Cause::poor_algorithm
                                         ? rendezvous.connect(rank, trial.poor_choice, trial.size)
                                         : nullptr;
    bench::Injector injector(ranks.world(), *usual);
    const std::vector<Nanos> own = iterate(trial, *usual, poor.get(), injector, progress);
    // An abort ends an MPI process, so this cannot wait until afterwards.
    if (rank == 0) write_times(task.times, own);
    if (trial.stops_the_job()) break_down(trial, *usual, injector);
    rendezvous.meet();
  });
}

void measure_table(const TableTask& task, bench::OwnRanks& ranks) {
  bench::World& world = ranks.world();
  constexpr int kWarmUps = 3;
  constexpr int kSamples = 20;
  constexpr std::array<Bytes, 3> kSizes{Bytes{256} << 10U, Bytes{1} << 20U, Bytes{4} << 20U};
  ::setenv("COLLSIGHT_DIR", task.recording.c_str(), 1);
  Rendezvous rendezvous(world);
  Measurements table;
  for (const Algorithm algorithm : {Algorithm::ring, Algorithm::tree}) {
    for (const Protocol protocol : {Protocol::simple, Protocol::ll}) {
      ranks.each([&](int rank, bench::ProgressLog& progress) {
        const bench::OwnedBackend backend = rendezvous.connect(rank, {algorithm, protocol}, kSizes.back());
        for (const Bytes size : kSizes) {
          progress.begin_series(
              0, fmt::format("{}/{} of {}", name(algorithm), name(protocol), show_bytes(size)));
          progress.count_call();
          Series series{.size = size, .ranks = world.ranks(), .algorithm = algorithm, .protocol = protocol};
          for (int call = 0; call < kWarmUps + kSamples; ++call)
            backend->enqueue(bench::call_of_size(Collective::all_reduce, size, world.ranks()));
          const std::vector<Nanos> times = backend->take_times();
          std::transform(times.begin() + kWarmUps, times.end(), std::back_inserter(series.times_us), to_us);
          if (rank == 0) table.series.push_back(std::move(series));
        }
        if (rank == 0) table.setup = backend->describe();
        rendezvous.meet();
      });
    }
  }
  write_measurements(task.measurements, table);
}

}  // namespace collsight::trials
