// Timed samples of collectives, each with the configuration that it ran under.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/collective.hpp"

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
  Bytes size = 0;  ///< nccl-tests' size: the total over ranks.
  DataType type = DataType::float32;
  int ranks = 0;
  bool in_place = false;
  Algorithm algorithm = Algorithm::unknown;
  Protocol protocol = Protocol::unknown;
  std::optional<int> channels;
  std::optional<std::uint64_t> wrong;  ///< Wrong elements over all ranks; none if the data was not checked.
  std::vector<double> times_us;
  std::vector<WrongResult> wrong_results;
};

struct Measurements {
  /// Where and how they were taken: backend, library version, GPU, hosts, NCCL_* settings.
  std::map<std::string, std::string> setup;
  std::vector<Series> series;
};

}  // namespace collsight
