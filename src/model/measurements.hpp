// Timed samples of collectives, each with the configuration that it ran under.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/collective.hpp"
#include "model/hardware.hpp"

namespace collsight {

/// What one rank found wrong in its result.
struct WrongResult {
  int rank = 0;
  std::uint64_t elements = 0;
  std::uint64_t first = 0;    ///< The index of the first one.
  std::optional<int> source;  ///< The rank that sent them, if they are all copies from one.
};

/// The samples of one collective at one size under one configuration.
struct Series {
  Collective collective = Collective::all_reduce;
  Bytes size = 0;                     ///< nccl-tests' size: the total over ranks.
  DataType type = DataType::float32;  ///< May be `unknown`.
  int ranks = 0;                      ///< 0 if unknown.
  bool in_place = false;
  Algorithm algorithm = Algorithm::unknown;
  Protocol protocol = Protocol::unknown;
  std::optional<int> channels;
  std::optional<std::uint64_t> wrong;  ///< Wrong elements over all ranks; none if the data was not checked.
  std::vector<double> times_us;
  std::vector<WrongResult> wrong_results;

  Reduction reduction = Reduction::unknown;  ///< Unknown too where the collective has none.
  std::optional<int> root;
  Timing timing = Timing::unknown;
  std::optional<bool> synchronised;     ///< Whether each call was waited for, rather than pipelined.
  std::optional<int> calls_per_sample;  ///< A sample is the mean of this many.
  std::vector<double> rank_times_us;    ///< Each rank's own median, by its rank in the communicator.
  std::vector<double> call_times_us;    ///< Single calls on the slowest rank, where samples are batches.
  std::optional<double> enqueue_us;     ///< The host's time in a call, until it returns.
  std::optional<double> dispatch_us;    ///< What a synchronised call costs the host beyond the device's time.
  std::optional<double> model_us;       ///< What NCCL's own model expects the call to take.
  std::optional<double> error;          ///< The largest difference, which old nccl-tests give for `wrong`.

  std::vector<int> members;    ///< The job's ranks that made up the communicator; empty if all did.
  std::optional<int> nodes;    ///< As the library counts them: ranks that pose as hosts are one each.
  std::optional<int> tier;     ///< The outermost dimension of the grid in which the members differ.
  std::optional<bool> forced;  ///< Whether a setting or a tuner, not NCCL, made the choice of algorithm.
  std::optional<int> run;      ///< Which of a file's runs, or of a benchmark's cycles, it is from; from 0.
};

/// Where a rank ran.
struct RankLocation {
  std::string host;
  int pid = 0;
  std::optional<int> device;  ///< CUDA's number for the GPU.
  std::string pci;
  std::string gpu;
  std::optional<RankHardware> hardware;
};

/// Empty if the setup lacks it.
inline std::string setup_entry(const std::map<std::string, std::string>& setup, const std::string& name) {
  const auto found = setup.find(name);
  return found == setup.end() ? "" : found->second;
}

/// Whether that entry of a setup differs between any two runs, and so is no setting.
inline bool differs_in_each_run(std::string_view name) {
  return name == "date" || name == "passes" || name == "other_cpu_percent" || name == "NCCL_HOSTID" ||
         name == "NCCL_COMM_ID" || name == "NCCL_DEBUG_FILE";
}

struct Measurements {
  /// Where and how they were taken: backend, library version, GPU, hosts, NCCL_* settings.
  std::map<std::string, std::string> setup;
  std::vector<Series> series;
  std::vector<RankLocation> locations;  ///< By rank; empty if unknown.

  [[nodiscard]] std::string setting(const std::string& name) const { return setup_entry(setup, name); }
  [[nodiscard]] bool broke_off() const { return setup.contains("broke_off"); }
};

}  // namespace collsight
