// VTimeline's logs: a line for each kernel's beginning and another for its end, in no order, and split over
// the files into which a rank's log rotates.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/input.hpp"
#include "import/pytorch/timeline.hpp"
#include "import/streams/unread.hpp"

namespace collsight::imports {

struct KernelEdge {
  Nanos time{};
  std::uint32_t stream = 0;
  std::uint32_t name : 31 = 0;
  std::uint32_t begins : 1 = 0;
};

struct VTimelineLog {
  std::string file;
  std::string host;     ///< From the folder, as VTimeline names it. May be empty.
  int local_rank = -1;  ///< From the file's name.
  std::vector<std::string> names;
  std::map<int, std::vector<KernelEdge>> edges;  ///< By rank, which is -1 without a launcher.
};

bool looks_like_vtimeline(std::string_view beginning);
VTimelineLog read_vtimeline(Input& input, Unread& unread);
std::vector<Timeline> timelines_of(std::vector<VTimelineLog> logs, Unread& unread);

}  // namespace collsight::imports
