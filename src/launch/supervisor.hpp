// Starts a job's ranks on their tasks, and watches them until they finish, one fails, all stand still or the
// user interrupts. Under a launcher, the process that leads sees every rank that reports into its folder, and
// each other process only its own.
#pragma once

#include <functional>
#include <map>

#include "base/error.hpp"
#include "base/json.hpp"
#include "launch/job.hpp"
#include "model/supervision.hpp"

namespace collsight::launch {

/// A job's ranks died or hung. The message says what could not be done; `main` adds the facts in words.
struct JobFailure : Error {
  JobFailure(const std::string& message, Supervision facts) : Error("{}", message), seen(std::move(facts)) {}

  Supervision seen;
  std::string postscript;  ///< Lines that go after them, each with a line break in front.
};

/// How much longer a process that does not lead puts up with a stall. Rank 0 knows more, and is to speak
/// first: a launcher kills all once one has exited.
constexpr std::chrono::seconds kLeadersHeadStart{20};

/// The ranks are stalled if none has begun a call or changed its state for this long.
struct Timeouts {
  Nanos running{};
  /// While all connect. Loading CUDA, and connecting many ranks, takes far longer than any collective.
  Nanos connecting = 6 * running;
};

class Supervisor {
 public:
  /// The task file becomes the last argument of `work`. With no `work.logs`, none are kept. The ranks report
  /// into `shared`, whose earlier lines are ignored, or else into a private folder.
  Supervisor(const Placement& placement, Work work, std::vector<Json> tasks, Timeouts timeouts,
             const std::filesystem::path& shared = {});

  /// True once `reached` is. False if the job has come to an end before: `seen` tells which. The ranks may
  /// stand still between two calls. `reached` is asked every few milliseconds, and at once if the descriptor
  /// `wake` can be read.
  bool await(const std::function<bool()>& reached, int wake = -1);
  /// Waits for the job's end, and calls `meanwhile` after each look at the ranks and at the end.
  JobEnding await_end(const std::function<void()>& meanwhile = [] {});

  void set_timeouts(Timeouts timeouts) { timeouts_ = timeouts; }

  /// Leaves no process behind, as the destructor does, and tells rank 0 that this was no death.
  void stop();

  [[nodiscard]] const Supervision& seen() const { return seen_; }
  /// Whether any rank has got as far as a call.
  [[nodiscard]] bool began() const;

  /// Passes on the lines that this process's ranks have printed since the last call.
  void read_output(const std::function<void(std::string_view)>& take);
  /// With the last lines that were not passed on, of the rank that failed or else of the first.
  [[nodiscard]] JobFailure failure(const std::string& message);

 private:
  using Clock = std::chrono::steady_clock;

  void look();
  void keep_looking(Nanos time, const std::function<bool()>& while_so);
  std::optional<JobEnding> ending(bool exited);
  void add_line(int rank, RankState state, std::optional<Exit> exit);
  void read_log(int rank, const std::function<void(std::string_view)>& take);
  RankStatus& status(int rank) { return seen_.ranks.at(static_cast<std::size_t>(rank)); }

  bool follows_;
  bool through_mpirun_;
  Timeouts timeouts_;
  TemporaryFolder scratch_;
  std::filesystem::path progress_;
  struct Heard {
    std::optional<Progress> line;
    Clock::time_point at = Clock::now();
  };
  std::map<int, Heard> heard_;  ///< Of each rank that is watched.
  Clock::time_point moved_ = Clock::now();
  Clock::time_point looked_;
  std::map<std::filesystem::path, std::streamoff> logs_read_;
  Supervision seen_;
  std::optional<Job> job_;
};

}  // namespace collsight::launch
