// Holds a run's chosen threads on a few CPUs, beside busy ones, and reads back that it did.
#pragma once

#include <sched.h>

#include <map>
#include <set>
#include <span>
#include <thread>
#include <vector>

#include "workflows/lab/row.hpp"
#include "workflows/lab/setup.hpp"
#include "workflows/lab/threads.hpp"

namespace collsight::lab {

class Pinning {
 public:
  /// It takes the first allowed CPUs. The busy threads are this process's own, so none can outlive it.
  explicit Pinning(const Setup& setup);
  Pinning(const Pinning&) = delete;
  Pinning& operator=(const Pinning&) = delete;
  /// Gives each thread its own CPUs back.
  ~Pinning();

  /// Pins those of the setup's threads that are new, and reads back the CPUs of all of them.
  void pin(std::span<const SeenThread> threads);

  /// `target_threads`, `target_masks`, `pin_verified` and `burner`.
  [[nodiscard]] Row facts() const;

 private:
  [[nodiscard]] bool is_target(const SeenThread& thread) const;

  const Setup& setup_;
  cpu_set_t chosen_{};
  std::map<int, std::pair<int, cpu_set_t>> targets_;  ///< By thread: its process, and the CPUs that it had.
  std::set<std::string> masks_;
  bool strayed_ = false;
  int busy_pinned_ = 0;
  std::vector<std::jthread> busy_;
};

}  // namespace collsight::lab
