// Spreads independent pieces of work over the machine's cores.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <thread>
#include <vector>

namespace collsight {

/// Calls `work` with every number below `count`, and passes on an exception from it.
template <class Work>
void for_each_index(std::size_t count, const Work& work) {
  // Login nodes are shared, and more threads than this only wait for the disk.
  constexpr std::size_t kMostThreads = 8;
  std::atomic<std::size_t> next{0};
  const auto take_turns = [&] {
    for (std::size_t at = next++; at < count; at = next++) work(at);
  };
  const std::size_t threads =
      std::min({count, kMostThreads, std::size_t{std::thread::hardware_concurrency()}});
  std::vector<std::future<void>> others;
  for (std::size_t made = 1; made < threads; ++made) others.push_back(std::async(take_turns));
  take_turns();
  for (std::future<void>& other : others) other.get();
}

}  // namespace collsight
