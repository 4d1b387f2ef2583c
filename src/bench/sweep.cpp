#include "bench/sweep.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "bench/data_check.hpp"

namespace collsight::bench {
namespace {

using SweepClock = std::chrono::steady_clock;

/// A series takes as many samples as fit in this, so that a sweep of some fifty takes seconds.
constexpr std::chrono::milliseconds kSeriesTime{150};
/// The fewest that bound a median with a chance of 95%.
constexpr std::size_t kFewestSamples = 6;
/// NCCL keeps the times of only 64 kernels a channel for its profiler, so no more may be queued at once.
constexpr std::size_t kMostSamples = 50;
/// A clock that did not tick still saw some time pass, and a bandwidth divides by it.
constexpr double kClockTickUs = 0.001;

/// What each rank tells the others after a series, before its samples.
enum Told : std::size_t { kElapsedUs, kWrongElements, kFirstWrong, kWrongSource, kFirstSample };

class Sweep {
 public:
  Sweep(Backend& backend, Injector& injector, ProgressLog& progress, Bytes largest)
      : backend_(backend), injector_(injector), progress_(progress), data_(backend, largest) {}

  Series measure(const Call& call) {
    // The first call also connects the ranks and wakes their threads, and so is not timed.
    prepare(call);
    run(call, 1);
    const std::size_t samples = agree_on_samples(call);
    WrongResult wrong = verify(call);

    prepare(call);
    const std::vector<Nanos> times = run(call, samples);
    if (wrong.elements == 0) wrong = verify(call);
    return share_results(call, times, wrong);
  }

  /// The same on every rank, so that all stop together.
  [[nodiscard]] Nanos elapsed() const { return elapsed_; }

  void align() {
    progress_.count_call();
    backend_.align();
  }

 private:
  void prepare(const Call& call) {
    data_.clear(call);
    align();
  }

  std::vector<Nanos> run(const Call& call, std::size_t repeats) {
    for (std::size_t repeat = 0; repeat < repeats; ++repeat) {
      injector_.before_collective();
      progress_.count_call();
      backend_.enqueue(call);
    }
    progress_.count_call();
    return backend_.take_times();
  }

  WrongResult verify(const Call& call) {
    injector_.before_check();
    return data_.verify(call);
  }

  std::vector<double> gather(std::span<const double> values) {
    align();
    progress_.count_call();
    return backend_.gather(values);
  }

  std::size_t agree_on_samples(const Call& call) {
    const auto began = SweepClock::now();
    run(call, 1);
    const double own_us = to_us(SweepClock::now() - began);
    const double fitting = to_us(kSeriesTime) / std::ranges::max(gather({&own_us, 1}));
    if (std::isnan(fitting)) return kFewestSamples;
    return static_cast<std::size_t>(std::clamp<double>(fitting, kFewestSamples, kMostSamples));
  }

  Series share_results(const Call& call, const std::vector<Nanos>& times, const WrongResult& wrong) {
    std::vector<double> own{to_us(SweepClock::now() - began_), static_cast<double>(wrong.elements),
                            static_cast<double>(wrong.first), static_cast<double>(wrong.source.value_or(-1))};
    for (const Nanos time : times) own.push_back(to_us(time));
    const std::vector<double> all = gather(own);
    elapsed_ = from_us(all.at(kElapsedUs));

    const int ranks = backend_.ranks();
    Series series{.collective = call.collective,
                  .size = total_size(call.collective, call.count, call.type, ranks).value_or(0),
                  .type = call.type,
                  .ranks = ranks,
                  .wrong = 0,
                  .times_us = std::vector<double>(times.size())};
    for (int rank = 0; rank < ranks; ++rank) {
      const auto told = std::span(all).subspan(static_cast<std::size_t>(rank) * own.size(), own.size());
      std::ranges::transform(series.times_us, told.subspan(kFirstSample), series.times_us.begin(),
                             std::plus{});
      if (told[kWrongElements] == 0) continue;
      WrongResult& result = series.wrong_results.emplace_back(
          WrongResult{rank, static_cast<std::uint64_t>(told[kWrongElements]),
                      static_cast<std::uint64_t>(told[kFirstWrong])});
      if (told[kWrongSource] >= 0) result.source = static_cast<int>(told[kWrongSource]);
      *series.wrong += result.elements;
    }
    for (double& time : series.times_us) time = std::max(std::round(time / ranks * 1e3) / 1e3, kClockTickUs);
    return series;
  }

  Backend& backend_;
  Injector& injector_;
  ProgressLog& progress_;
  DataCheck data_;
  SweepClock::time_point began_ = SweepClock::now();
  Nanos elapsed_{};
};

/// The others leave all-to-all, which comes last, its share of the time.
Nanos latest_start(const Call& call, const Plan& plan) {
  const auto all = std::ssize(plan.collectives);
  if (call.collective == Collective::all_to_all) return plan.time_limit;
  return plan.time_limit * (all - std::ranges::count(plan.collectives, Collective::all_to_all)) / all;
}

}  // namespace

void sweep(const Plan& plan, Backend& backend, Injector& injector, ProgressLog& progress,
           const std::function<void(Series)>& keep) {
  const std::vector<Call> calls = calls_of(plan, backend.ranks());
  backend.reserve(plan.sizes.back());
  Sweep sweep(backend, injector, progress, plan.sizes.back());
  // NCCL starts its proxy thread with the first connection that needs one, and a fault may need that thread.
  sweep.align();
  const double nothing = 0;
  backend.gather({&nothing, 1});

  for (std::size_t index = 0; index < calls.size(); ++index) {
    const Call& call = calls[index];
    for (const Fault& fault : plan.faults) {
      if (index == (fault.fatal() ? calls.size() / 2 : 0)) injector.start(fault);
    }
    if (sweep.elapsed() > latest_start(call, plan)) continue;
    const Bytes size = total_size(call.collective, call.count, call.type, backend.ranks()).value_or(0);
    progress.begin_series(index, fmt::format("{} of {}", name(call.collective), show_bytes(size)));
    Series series = sweep.measure(call);
    const bool spoilt = !series.wrong_results.empty();
    keep(std::move(series));
    if (spoilt) break;
  }
  sweep.align();
}

}  // namespace collsight::bench
