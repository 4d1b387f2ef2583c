// Watches a job's ranks until they finish, one fails, all stand still or the user interrupts.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "launch/job.hpp"
#include "model/supervision.hpp"
#include "worker/progress.hpp"
#include "workflows/check/run_folder.hpp"

namespace collsight::check {

class Watch {
 public:
  /// Make it before the job starts: it ignores the lines that are there already.
  Watch(const launch::Placement& placement, RunFolder folder, Nanos timeout);

  /// `show` gets rank 0's progress at each look. The job still runs after a failure.
  Supervision until_over(launch::Job& job, const std::function<void(const Progress&)>& show);

  /// For a process that does not lead. It tells rank 0 how its own rank ended, and after a failure waits for
  /// the verdict, because a launcher kills all once one has exited. Throws if no verdict comes.
  void follow(launch::Job& job);

 private:
  using Instant = std::chrono::steady_clock::time_point;

  void look(launch::Job& job);
  void read_rank(int rank);
  void add_line(int rank, RankState state, const std::string& text);
  void keep_looking(launch::Job& job, Nanos time);
  [[nodiscard]] bool any_rank(const std::function<bool(RankState)>& test) const;
  [[nodiscard]] bool failed() const;
  [[nodiscard]] bool stalled(Nanos grace) const;
  [[nodiscard]] bool verdict_came() const;

  const launch::Placement& placement_;
  RunFolder folder_;
  Nanos timeout_;
  std::vector<int> watched_ranks_;
  std::vector<std::optional<Progress>> stale_;
  std::vector<Instant> heard_;
  Instant moved_ = std::chrono::steady_clock::now();
  std::filesystem::file_time_type stale_verdict_;
  Supervision seen_;
};

}  // namespace collsight::check
