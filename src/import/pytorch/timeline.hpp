// One rank's GPU kernels, as a profiler wrote them down. Kineto's and VTimeline's readers make these.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace/evidence.hpp"

namespace collsight::imports {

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
  std::vector<std::string> names{""};
  std::vector<GpuActivity> activities;
  std::vector<KernelCall> calls;
  std::vector<TimelineGroup> groups;
};

/// Joins the ranks' timelines. Where a rank has several, they are runs, of which `run` chooses one. It is an
/// error if none has a kernel of NCCL's.
Trace trace_of(std::vector<Timeline> timelines, const std::string& run, std::vector<std::string>& notes);

/// For a trace whose ranks have hosts and whose times are the hosts' own: puts its parts in order, and aligns
/// the clocks. A rank with no host has a clock to itself, unless `one_clock`.
void finish_trace(Trace& trace, bool one_clock = false);

}  // namespace collsight::imports
