// What the stand-ins take a CUDA stream to be: it runs work at once, or keeps it for a graph.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

struct StandInStream {
  using Graph = std::vector<std::function<int()>>;

  int submit(const std::function<int()>& work) {
    if (!captured) return work();
    captured->push_back(work);
    return 0;
  }

  int submit_kernel(const std::function<int()>& work) {
    return submit([this, work] {
      const auto now = [] { return std::chrono::steady_clock::now().time_since_epoch().count(); };
      const auto start = now();
      const int result = work();
      kernels.emplace_back(start, now());
      return result;
    });
  }

  std::uint32_t id = 0;
  std::optional<Graph> captured;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> kernels;
};
