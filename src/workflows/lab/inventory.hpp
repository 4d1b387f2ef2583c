// Looks at all a run's threads, as often and as far apart as its setup says.
#pragma once

#include <chrono>
#include <span>
#include <vector>

#include "workflows/lab/row.hpp"
#include "workflows/lab/setup.hpp"
#include "workflows/lab/threads.hpp"

namespace collsight::lab {

class ThreadInventory {
 public:
  /// Its time begins now.
  explicit ThreadInventory(const Setup& setup) : setup_(setup), next_(Clock::now() + setup.look_after) {}

  [[nodiscard]] bool complete() const { return taken_ == setup_.looks; }
  [[nodiscard]] bool due() const { return !complete() && Clock::now() >= next_; }

  void take(std::span<const SeenThread> threads) {
    for (const SeenThread& thread : threads) {
      rows_.push_back({{"sample", std::to_string(taken_)},
                       {"pid", std::to_string(thread.pid)},
                       {"tid", std::to_string(thread.id)},
                       {"thread_name", thread.name},
                       {"cpus_allowed_list", thread.allowed_cpus},
                       {"observed_cpu", thread.cpu ? std::to_string(*thread.cpu) : ""}});
    }
    ++taken_;
    next_ += setup_.look_every;
  }

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }

 private:
  using Clock = std::chrono::steady_clock;

  const Setup& setup_;
  Clock::time_point next_;
  int taken_ = 0;
  std::vector<Row> rows_;
};

}  // namespace collsight::lab
