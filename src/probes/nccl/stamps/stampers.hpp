// The stampers of one process, and the thread that drains them while it records.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "probes/nccl/stamps/stamper.hpp"
#include "probes/writer/background.hpp"

namespace collsight::stamps {

/// It must never be destroyed: graphs outlive a recording.
class Stampers {
 public:
  /// That of the calling thread's context, drained from now until `stop`. Null if it cannot have one.
  Stamper* for_current_context();

  void drain();
  void stop();

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, std::unique_ptr<Stamper>> by_context_;
  std::optional<record::Background> drainer_;
};

}  // namespace collsight::stamps
