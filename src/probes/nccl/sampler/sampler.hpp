// Records, in the background, how NCCL's threads are scheduled, when the process writes in bulk, and what
// state the hardware is in.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "probes/format/level.hpp"
#include "probes/nccl/sampler/readings.hpp"
#include "probes/nccl/sampler/standing_fact.hpp"

namespace collsight::sampler {

/// How often to call `run`: a few of the scheduler's time slices.
constexpr std::chrono::milliseconds kPeriod{50};

/// This process's part in one communicator. A thread is 0 until it has shown itself.
struct SampledMember {
  std::uint32_t comm = 0;
  int slot = 0;
  int device = -1;
  int nodes = 0;  ///< 0 if unknown.
  std::string gpu;
  std::string pci;
  std::uint32_t progress_thread = 0;
  std::uint32_t caller_thread = 0;
};

class Sampler {
 public:
  explicit Sampler(std::string root = {}) : root_(std::move(root)) {}

  void run(const std::vector<SampledMember>& members, format::Level level);

 private:
  struct Watched {
    std::string role;
    std::uint32_t comm = 0;  ///< 0 if unknown.
    bool announced = false;  ///< Known by its callbacks, which a name never overrules.
    StandingFact fact;
  };

  /// Whether any was new.
  bool watch_announced(const std::vector<SampledMember>& members);
  void watch_named(const std::vector<SampledMember>& members);
  void sample_threads();
  void sample_writes();
  void read_hardware(const std::vector<SampledMember>& members);

  std::string root_;
  PortWatch ports_{root_};
  std::uint64_t runs_ = 0;
  std::uint64_t last_new_thread_ = 0;  ///< The run in which a thread last showed itself.
  std::map<std::uint32_t, Watched> threads_;
  std::set<std::uint32_t> ended_;  ///< Of those that a member still names.
  std::map<std::string, StandingFact> hardware_;
  format::Fields cgroup_;
  std::optional<std::uint64_t> written_;
  bool transport_read_ = false;
};

}  // namespace collsight::sampler
