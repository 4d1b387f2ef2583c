// One start of the workers, which then make one run or several, each on a new communicator.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include "launch/job.hpp"
#include "worker/modes/signals.hpp"
#include "workflows/lab/run.hpp"
#include "workflows/lab/testbed.hpp"
#include "workflows/lab/threads.hpp"

namespace collsight::lab {

/// Whether the processes of one run may go on to the other.
bool can_share(const Testbed& testbed, const Replicate& first, const Replicate& next);

class Session {
 public:
  /// `folder` is the first run's, and takes the logs.
  Session(const Testbed& testbed, std::span<const Replicate> runs, const std::filesystem::path& folder);

  /// Takes the ranks through the next run. Throws if they fail, stand still or are interrupted, after which
  /// the session is of no more use.
  RunResult conduct();

  /// Whether the ranks got as far as connecting for the last run.
  [[nodiscard]] bool connected() const { return connected_; }

 private:
  /// Waits for a signal of every rank, and calls `meanwhile`, whose `true` is a sign of life.
  void await(const char* what, std::filesystem::path (Signals::*signal)(int) const,
             const std::function<bool()>& meanwhile = {});
  void await_exit();
  [[nodiscard]] std::string last_words(const launch::FailedProcess& failure) const;
  [[nodiscard]] std::vector<SeenThread> threads() const;
  void measure(RunResult& result, Row& facts);
  void gather(RunResult& result, Row& facts) const;

  [[nodiscard]] const Setup& setup() const { return runs_[task_].setup(); }
  [[nodiscard]] Signals signals() const { return {scratch_.path(), task_}; }

  std::span<const Replicate> runs_;
  std::filesystem::path folder_;
  launch::Placement placement_;
  launch::TemporaryFolder scratch_;
  std::optional<launch::Job> job_;
  std::size_t task_ = 0;
  bool connected_ = false;
  std::vector<Row> locations_;  ///< Each rank's `ready`.
};

}  // namespace collsight::lab
