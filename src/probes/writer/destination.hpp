// Where one writer's files go, and what they share.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "probes/format/layout.hpp"
#include "probes/writer/disk_share.hpp"
#include "probes/writer/finished_segments.hpp"
#include "probes/writer/mirror.hpp"

namespace collsight::record {

struct Destination {
  std::string folder;  ///< Where the segments are mapped.
  std::string stem;    ///< Their names, up to the number.
  std::uint64_t writer = 0;
  std::string fields;
  format::ClockPair began{};
  std::uint64_t most_bytes = 0;
  std::shared_ptr<FinishedSegments> finished;  ///< This writer's, and those of the process's earlier ones.
  std::shared_ptr<DiskShare> share;            ///< Of `folder`.
  std::shared_ptr<Mirror> mirror;              ///< Null if `folder` is the user's.
};

}  // namespace collsight::record
