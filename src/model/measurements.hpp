// Timed samples of collectives, each with the configuration that it ran under.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/collective.hpp"

namespace collsight {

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
};

struct Measurements {
  /// Where and how they were taken: backend, library version, GPU, hosts, NCCL_* settings.
  std::map<std::string, std::string> setup;
  std::vector<Series> series;
};

}  // namespace collsight
