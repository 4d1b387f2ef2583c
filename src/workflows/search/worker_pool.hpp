// The running ranks of a search: starts them, starts them again with other settings, and hands them batches.
#pragma once

#include <chrono>
#include <memory>

#include "base/files.hpp"
#include "launch/job.hpp"
#include "worker/batch.hpp"
#include "worker/modes/search.hpp"
#include "workflows/search/plan.hpp"

namespace collsight::search {

class WorkerPool {
 public:
  /// `timeout` is how long the ranks may stand still. With no `logs`, those go away with this.
  WorkerPool(const launch::Placement& placement, const SettingsGrid& settings,
             const std::filesystem::path& logs, Nanos timeout);

  /// For the process that leads. `room` is the largest size of any batch. Throws if it is interrupted.
  BatchTimes measure(const Batch& batch, Bytes room);
  void dismiss();

  /// For each other process of a launcher: runs its own rank until rank 0 dismisses it.
  void follow();

 private:
  using Clock = std::chrono::steady_clock;

  void start(Start start);
  void end_with(Start next);
  void send(const BatchMessage& message) const;

  /// Until there is a reading, or until the workers have ended. `doing` is for an error's message.
  void await(bool reading, const std::string& doing);
  [[nodiscard]] std::string failure();

  const launch::Placement& placement_;
  const SettingsGrid& settings_;
  Nanos timeout_;
  launch::TemporaryFolder scratch_;
  std::filesystem::path logs_;
  Mailbox mailbox_{scratch_.path()};
  Descriptor batches_;
  Descriptor readings_;
  Start start_;
  std::unique_ptr<launch::Job> job_;
  Clock::time_point last_reading_ = Clock::now();
};

}  // namespace collsight::search
