#include "workflows/lab/lab.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launch/interrupt.hpp"
#include "workflows/lab/command_run.hpp"
#include "workflows/lab/session.hpp"
#include "workflows/lab/study_folder.hpp"
#include "workflows/lab/time_left.hpp"

namespace collsight::lab {
namespace {

/// Each failure can cost a whole timeout.
constexpr int kMostFailuresOfACase = 2;
constexpr int kMostFailuresAtTheStart = 4;

class StudyRunner {
 public:
  StudyRunner(const Testbed& testbed, std::span<const Replicate> runs, std::filesystem::path folder,
              const LabListener& listener)
      : testbed_(testbed), folder_(std::move(folder)), listener_(listener) {
    for (const Replicate& run : runs) {
      const std::optional<RunResult> earlier = load_result(folder_ / run.folder());
      if (earlier && earlier->failure.empty()) {
        time_left_.learn(run, earlier->took);
        any_ended_well_ = true;
      } else {
        time_left_.plan(run);
        pending_.push_back(run);
      }
    }
    done_before_ = runs.size() - pending_.size();
  }
  StudyRunner(const StudyRunner&) = delete;
  StudyRunner& operator=(const StudyRunner&) = delete;
  ~StudyRunner() { end_session(); }

  void run_all() {
    for (std::size_t at = 0; at < pending_.size() && goes_on(); ++at) {
      const Replicate& run = pending_[at];
      if (!given_up(run)) {
        listener_.starting(run, done_before_ + at + 1, time_left_.estimate());
        conclude(run, attempt(at));
      }
      time_left_.drop(run);
    }
  }

 private:
  [[nodiscard]] bool goes_on() const {
    return launch::interruption() == 0 && (any_ended_well_ || failures_ < kMostFailuresAtTheStart);
  }
  bool given_up(const Replicate& run) { return failures_in_a_row_[run.of] >= kMostFailuresOfACase; }

  RunResult attempt(std::size_t at) {
    const std::filesystem::path folder = folder_ / pending_[at].folder();
    std::filesystem::remove_all(folder);
    std::filesystem::create_directories(folder);
    const auto began = std::chrono::steady_clock::now();
    const bool inherits = session_.has_value();
    RunResult result;
    try {
      const bool own = pending_[at].setup().workload == LabWorkload::command;
      result = own ? run_command(testbed_, pending_[at], folder) : in_session(at, folder);
    } catch (const launch::JobFailure& failure) {
      result.failure = listener_.failure_text(failure.seen);
    } catch (const Error& error) {
      result.failure = error.what();
    }
    result.took = std::chrono::steady_clock::now() - began;
    // A worker that broke down while it ended the run before is no fault of this one's.
    const bool blameless = inherits && !session_->connected() && launch::interruption() == 0;
    if (inherits && !blameless) copy_logs(folder);
    if (!result.failure.empty() || left_in_session_ == 0) end_session();
    return blameless ? attempt(at) : result;
  }

  RunResult in_session(std::size_t at, const std::filesystem::path& folder) {
    if (!session_) {
      const std::span<const Replicate> rest = std::span(pending_).subspan(at);
      const auto end = std::find_if(rest.begin() + 1, rest.end(), [&](const Replicate& next) {
        return given_up(next) || !can_share(testbed_, rest.front(), next);
      });
      left_in_session_ = static_cast<std::size_t>(end - rest.begin());
      session_logs_ = folder;
      session_.emplace(testbed_, rest.first(left_in_session_), folder);
    }
    --left_in_session_;
    return session_->conduct();
  }

  /// So that each run's folder has all that its processes had printed by its end.
  void copy_logs(const std::filesystem::path& folder) const {
    for (const std::filesystem::path& log : logs_in(session_logs_))
      std::filesystem::copy_file(log, folder / log.filename());
  }

  void end_session() {
    session_.reset();
    kill_descendants();
  }

  void conclude(const Replicate& run, RunResult result) {
    if (!result.failure.empty() && launch::interruption() != 0) return;
    label_rows(result, run);
    for (Row& row : result.measurements) {
      if (result.worst) row["why_summary"] = listener_.summary_text(*result.worst);
    }
    save_result(folder_ / run.folder(), result);
    if (result.failure.empty()) {
      time_left_.learn(run, result.took);
      failures_in_a_row_[run.of] = 0;
      any_ended_well_ = true;
    } else {
      ++failures_in_a_row_[run.of];
      ++failures_;
      listener_.failed(result, given_up(run));
    }
  }

  const Testbed& testbed_;
  std::filesystem::path folder_;
  const LabListener& listener_;
  std::vector<Replicate> pending_;
  std::size_t done_before_ = 0;
  TimeLeft time_left_;
  std::map<const StudyCase*, int> failures_in_a_row_;
  int failures_ = 0;
  bool any_ended_well_ = false;
  std::optional<Session> session_;
  std::size_t left_in_session_ = 0;
  std::filesystem::path session_logs_;
};

}  // namespace

Results run_study(const Study& study, std::span<const Replicate> runs, const LabOptions& options,
                  const LabListener& listener) {
  launch::catch_interruptions();
  const std::string run_id = options.resume ? newest_run_id(options.root, study) : options.run_id;
  const Testbed testbed(study, options.wishes);
  Row settings = testbed.description();
  settings["samples"] = std::to_string(study.samples);
  if (const auto cycles = options.overrides.cycles) settings["cycles"] = std::to_string(*cycles);
  if (const auto fresh = options.overrides.fresh_process)
    settings["fresh"] = *fresh ? "process" : "communicator";
  const StudyFolder folder(options.root, study, run_id, settings);
  StudyRunner(testbed, runs, folder.path(), listener).run_all();
  Results results = collect_results(study, folder.path(), folder.facts());
  listener.concluded(results);
  return results;
}

}  // namespace collsight::lab
