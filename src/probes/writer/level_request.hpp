// Notices when someone asks a running job for another level, by writing its name to a file.
#pragma once

#include <optional>
#include <string>

#include "probes/format/level.hpp"

namespace collsight::record {

class LevelRequest {
 public:
  /// What the file holds now is an earlier run's request, and is not obeyed.
  explicit LevelRequest(const std::string& folder);

  /// The level asked for since the last call, if any.
  std::optional<format::Level> poll();

 private:
  std::string path_;
  std::string stamp_;
};

}  // namespace collsight::record
