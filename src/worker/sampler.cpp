#include "worker/sampler.hpp"

#include <algorithm>

#include "base/stats/summary.hpp"

namespace collsight::bench {
namespace {

using HostTime = std::chrono::steady_clock;

}  // namespace

void CallTimer::choose(const Call& call, Bytes room) {
  call_ = call;
  stride_ = group_ == nullptr ? 0 : size_of(call, group_->ranks());
  places_ = method_.rotates && stride_ > 0 ? std::max<Bytes>((room - call.offset) / stride_, 1) : 1;
  grouped_.assign(static_cast<std::size_t>(method_.grouped), call);
  next_iteration_ = 0;
  replay_ = nullptr;
}

void CallTimer::barrier() {
  if (method_.diagnosed) return rank_.align();
  rank_.progress.count_call();
  rank_.backend.launch({.collective = Collective::barrier});
  rank_.backend.wait();
}

void CallTimer::launch(int iteration, bool marked) {
  rank_.progress.count_call();
  if (group_ == nullptr) return;
  Bytes place = static_cast<Bytes>(iteration) * grouped_.size();
  for (Call& call : grouped_) call.offset = call_.offset + place++ % places_ * stride_;
  if (marked) group_->mark();
  group_->launch_together(grouped_);
  if (marked) group_->mark();
}

void CallTimer::wait() {
  if (group_ != nullptr) group_->wait();
}

Nanos CallTimer::iterate(int iteration, bool marked) {
  rank_.injector.before_collective(group_);
  launch(iteration, marked);
  if (method_.blocking == Blocking::none) return {};
  wait();
  const auto ended = HostTime::now();
  if (method_.blocking != Blocking::wait) barrier();
  return method_.blocking == Blocking::wait_and_untimed_barrier ? HostTime::now() - ended : Nanos{};
}

std::function<void()> CallTimer::captured(const std::function<void()>& launches) {
  // Making a graph may wait for every kernel on the GPU, and so none may be waiting for this rank.
  rank_.align();
  std::function<void()> replay = [] {};
  if (group_ == nullptr) {
    launches();
  } else {
    replay = group_->capture(launches);
  }
  rank_.align();
  return replay;
}

void CallTimer::call_for_check() {
  const auto once = [this] {
    rank_.progress.count_call();
    if (group_ != nullptr) group_->launch(call_);
  };
  const std::function<void()> call = method_.graph_launches > 0 ? captured(once) : once;
  rank_.injector.before_collective(group_);
  call();
  wait();
}

double CallTimer::warm_up(int count) {
  const auto began = HostTime::now();
  for (int done = 0; done < count; ++done) {
    rank_.injector.before_collective(group_);
    launch(done);
  }
  wait();
  return to_us(HostTime::now() - began) / std::max(count, 1) / method_.grouped;
}

CallTimer::Batches CallTimer::batches(int count, int iterations) {
  if (method_.graph_launches > 0 && !replay_) {
    replay_ = captured([&] {
      for (int iteration = 0; iteration < iterations; ++iteration) launch(iteration);
    });
  }
  const double calls =
      static_cast<double>(iterations) * method_.grouped * std::max(method_.graph_launches, 1);
  // Short batches take turns at the places that one of nccl-tests' length would use.
  const int places = std::max(iterations, kUsualIterations);
  Batches times;
  for (int batch = 0; batch < count; ++batch) {
    barrier();
    auto began = HostTime::now();
    for (int replays = 0; replays < method_.graph_launches; ++replays) {
      rank_.injector.before_collective(group_);
      rank_.progress.count_call();
      replay_();
    }
    for (int iteration = 0; iteration < iterations && !replay_; ++iteration) {
      began += iterate(next_iteration_, false);
      if (++next_iteration_ == places) next_iteration_ = 0;
    }
    const auto returned = HostTime::now();
    wait();
    times.until_ended.push_back(to_us(HostTime::now() - began) / calls);
    times.until_returned.push_back(to_us(returned - began) / calls);
  }
  return times;
}

std::vector<double> CallTimer::device_times(std::size_t count, Timing timing) {
  rank_.progress.count_call();
  std::vector<Nanos> times;
  if (timing == Timing::kernel) {
    wait();
    // The profiler serves a whole process, and is exact only while none of its ranks has a kernel running.
    rank_.align();
    if (group_ != nullptr) times = group_->take_kernel_times();
    rank_.align();
  } else if (group_ != nullptr) {
    times = group_->take_times();
  }
  // An iteration may be several kernels, or none.
  std::vector<double> sums(count);
  for (std::size_t at = 0; at < times.size() && count > 0; ++at)
    sums[at * count / times.size()] += to_us(times[at]) / method_.grouped;
  return sums;
}

std::vector<double> CallTimer::single_iterations(int count, Timing timing) {
  // The first would include the wait for ranks that left the barrier later.
  const int lead = method_.diagnosed ? 0 : 1;
  const int iterations = lead + count;
  if (timing == Timing::kernel) {
    device_times(0, timing);
  } else {
    barrier();
  }
  for (int iteration = 0; iteration < iterations; ++iteration)
    iterate(iteration % kUsualIterations, timing != Timing::kernel);
  const std::vector<double> times = device_times(static_cast<std::size_t>(iterations), timing);
  return {times.begin() + lead, times.end()};
}

double CallTimer::dispatch(int count, Timing timing) {
  if (timing == Timing::kernel) device_times(0, timing);
  std::vector<double> excesses;
  for (int iteration = 0; iteration < count; ++iteration) {
    const auto began = HostTime::now();
    launch(iteration, timing != Timing::kernel);
    wait();
    excesses.push_back(to_us(HostTime::now() - began) / method_.grouped);
  }
  std::ranges::transform(excesses, device_times(excesses.size(), timing), excesses.begin(), std::minus{});
  return std::max(median(excesses), 0.0);
}

}  // namespace collsight::bench
