// Makes faults happen to one rank, from `start` until `stop`.
#pragma once

#include <optional>
#include <vector>

#include "worker/backend.hpp"
#include "worker/fault.hpp"
#include "worker/starvation.hpp"

namespace collsight::bench {

/// Each rank has one, and uses it on its own thread.
class Injector {
 public:
  Injector(const World& world, Backend& backend)
      : backend_(backend), shares_process_(world.own_ranks().size() > 1) {}
  Injector(const Injector&) = delete;
  Injector& operator=(const Injector&) = delete;
  ~Injector() { stop(); }

  /// Call it on every rank: only those that the fault names act. A process has one slow link at a time.
  void start(const Fault& fault);
  /// Ends all that were started.
  void stop();
  /// Weakens a starved proxy that was started: see `Starvation::set_burst`.
  void set_starvation_burst(Nanos burst) {
    if (starvation_) starvation_->set_burst(burst);
  }

  /// Call it before each `enqueue`. A late rank sleeps here and a hung one stays for ever. A dead one kills
  /// its process, or throws if other ranks live in it. `in_use` is the communicator, if it is not the first.
  void before_collective(Backend* in_use = nullptr);
  /// On this rank. With `wrong_data`, the caller is to spoil its results.
  [[nodiscard]] bool has_started(FaultKind kind) const;

 private:
  Backend& backend_;
  bool shares_process_;
  std::vector<Fault> started_;
  std::optional<Starvation> starvation_;
};

}  // namespace collsight::bench
