// One rank's GPU kernels, as a profiler wrote them down. Kineto's and VTimeline's readers make these.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "import/format/joining.hpp"

namespace collsight::imports {

/// Gives each name a number, in the order in which they come. The empty name is 0.
class NameTable {
 public:
  std::uint32_t number_of(std::string_view name) {
    if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
    names_.emplace_back(name);
    return numbers_.emplace(name, names_.size() - 1).first->second;
  }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_{""};
  std::map<std::string, std::uint32_t, std::less<>> numbers_{{"", 0}};
};

struct TimelineGroup {
  std::string name;
  std::string description;
  std::string listed;      ///< Its ranks as the profiler gave them, which may be shortened.
  std::vector<int> ranks;  ///< Empty if unknown.
  int size = 0;
};

/// One of NCCL's kernels.
struct KernelCall {
  Op op;
  std::uint32_t stream = 0;
  int group = -1;         ///< An index into `groups`, if the profiler said.
  int peer = -1;          ///< Job-wide.
  std::int64_t seq = -1;  ///< PyTorch's count in the group.
};

/// Times count from 1970, or else from wherever the profiler began.
struct Timeline {
  std::string file;
  std::optional<int> rank;
  int world = 0;
  std::string host;
  std::string backend;
  std::string nccl_version;
  std::string unknown_type;  ///< One of the data types whose size is not known, if any.
  NameTable names;
  std::vector<GpuActivity> activities;
  std::vector<KernelCall> calls;
  std::vector<TimelineGroup> groups;
};

/// `timelines` are by rank, and each one's calls by time.
std::vector<Communicator> communicators_of(std::span<const Timeline> timelines, int world, Joining& joining);

/// Joins the ranks' timelines. Where a rank has several, they are runs, of which --run chooses one. It is an
/// error if none has a kernel of NCCL's.
Trace trace_of(std::vector<Timeline> timelines, Joining& joining);

}  // namespace collsight::imports
