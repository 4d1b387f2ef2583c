#include "analysis/matching/run_queue.hpp"

#include <algorithm>

namespace collsight {
namespace {

Nanos delay_until(std::span<const ThreadSample> samples, Nanos time) {
  const auto after = std::ranges::lower_bound(samples, time, {}, &ThreadSample::time);
  if (after == samples.begin()) return samples.front().run_queue.value_or(Nanos{});
  if (after == samples.end()) return samples.back().run_queue.value_or(Nanos{});
  const ThreadSample& before = *std::prev(after);
  const Nanos then = before.run_queue.value_or(Nanos{});
  return then +
         scaled(after->run_queue.value_or(then) - then, share(time - before.time, after->time - before.time));
}

}  // namespace

std::vector<const Thread*> proxy_threads(const Rank& rank) {
  const auto has_figure = [](const ThreadSample& sample) { return sample.run_queue.has_value(); };
  std::vector<const Thread*> threads;
  for (const Thread& thread : rank.threads) {
    if ((thread.role == "progress" || thread.role == "socket_helper") && thread.samples.size() > 1 &&
        std::ranges::all_of(thread.samples, has_figure)) {
      threads.push_back(&thread);
    }
  }
  return threads;
}

Nanos run_queue_delay(const Thread& thread, Nanos from, Nanos to) {
  return std::max(Nanos{}, delay_until(thread.samples, to) - delay_until(thread.samples, from));
}

}  // namespace collsight
