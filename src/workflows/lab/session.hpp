// One start of the workers, which then make one run or several, each on a new communicator.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include "launch/supervisor.hpp"
#include "worker/modes/lab.hpp"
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
  RunResult run_next();

  /// Whether the ranks got as far as connecting for the last run.
  [[nodiscard]] bool connected() const { return !ready_.empty(); }

  [[nodiscard]] bool over() const { return at_ == runs_.size(); }

  /// So that each run's folder has all that its processes had printed by its end.
  void copy_logs(const std::filesystem::path& to) const;

 private:
  /// Waits for a signal of every rank.
  void await(std::string_view signal, const std::function<void()>& meanwhile = nullptr);
  [[nodiscard]] std::vector<SeenThread> threads() const;
  void measure(RunResult& result, Row& facts);
  void gather(RunResult& result, Row& facts) const;

  [[nodiscard]] const Setup& setup() const { return runs_[at_].setup(); }

  std::span<const Replicate> runs_;
  std::filesystem::path folder_;
  launch::Placement placement_;
  TemporaryFolder scratch_;
  std::vector<LabTask> tasks_;
  std::optional<launch::Supervisor> supervisor_;
  std::size_t at_ = 0;
  std::vector<ReadyRank> ready_;
};

}  // namespace collsight::lab
