// What one file holds, before it is put together with the others.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "import/benchmarks/sweep.hpp"
#include "import/nccl/inspector.hpp"
#include "import/pytorch/vtimeline.hpp"

namespace collsight::imports {

struct Content {
  std::string name;
  std::set<std::string> formats;  ///< Empty if none was recognised. A log may hold several.
  std::string remark;             ///< Why a file that looks like a known one is not.
  bool cut_short = false;
  Unread unread;

  std::optional<Measurements> measurements;
  std::vector<BenchmarkSweep> sweeps;
  DebugLog log;
  std::optional<Timeline> kineto;
  std::optional<VTimelineLog> vtimeline;
  std::vector<InspectedSide> inspected;
  std::optional<FlightDump> dump;
};

Content read_content(const std::filesystem::path& path);

}  // namespace collsight::imports
