// The part of an analysis that runs where a recording lies. It leaves a small recording in its place: each
// writer's summary, its last events, and those around its worst anomalies.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace collsight {

struct DigestTotals {
  std::size_t processes = 0;
  Bytes read = 0;
  Bytes written = 0;
  std::vector<std::string> refusals;  ///< Why each file that was left out could not be read.
};

/// Of every run in `folder`; with a `host`, only of that host's processes. Any number of hosts may write to
/// `output` at once. It replaces an earlier digest of the same processes.
DigestTotals write_digest(const std::filesystem::path& folder, const std::filesystem::path& output,
                          const std::string& host = {});

}  // namespace collsight
