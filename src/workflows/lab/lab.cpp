#include "workflows/lab/lab.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launch/interrupt.hpp"
#include "workflows/lab/command_run.hpp"
#include "workflows/lab/session.hpp"
#include "workflows/lab/study_folder.hpp"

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
        learn_time(run, earlier->took);
      } else {
        pending_.push_back(run);
      }
    }
  }
  StudyRunner(const StudyRunner&) = delete;
  StudyRunner& operator=(const StudyRunner&) = delete;
  ~StudyRunner() { end_session(); }

  /// `all` counts the runs of earlier tries too.
  void run_all(std::size_t all) {
    for (Runs rest = pending_; !rest.empty() && goes_on(); rest = rest.subspan(1)) {
      if (given_up(rest.front())) continue;
      listener_.starting(rest.front(), all - rest.size() + 1, time_for(rest));
      conclude(rest.front(), attempt(rest));
    }
  }

 private:
  using Runs = std::span<const Replicate>;
  struct TimeTaken {
    Nanos total{};
    int runs = 0;
  };

  void learn_time(const Replicate& run, Nanos took) {
    for (TimeTaken* each : {&of_case_[run.of], &of_part_[run.part], &of_all_})
      *each = {each->total + took, each->runs + 1};
  }

  /// Each run counts as the mean of its case, or else of its part, or else of all. Empty until one has ended.
  std::optional<Nanos> time_for(Runs runs) {
    if (of_all_.runs == 0) return std::nullopt;
    Nanos sum{};
    for (const Replicate& run : runs) {
      const TimeTaken& like = of_case_.contains(run.of)     ? of_case_[run.of]
                              : of_part_.contains(run.part) ? of_part_[run.part]
                                                            : of_all_;
      sum += like.total / like.runs;
    }
    return sum;
  }

  [[nodiscard]] bool goes_on() const {
    return launch::interruption() == 0 && (of_all_.runs > 0 || failures_ < kMostFailuresAtTheStart);
  }
  bool given_up(const Replicate& run) { return failures_in_a_row_[run.of] >= kMostFailuresOfACase; }

  /// Makes the first of the `rest`.
  RunResult attempt(Runs rest) {
    const std::filesystem::path folder = folder_ / rest.front().folder();
    std::filesystem::remove_all(folder);
    std::filesystem::create_directories(folder);
    const auto began = std::chrono::steady_clock::now();
    const bool inherits = session_.has_value();
    RunResult result;
    try {
      const bool own = rest.front().setup().workload == LabWorkload::command;
      result = own ? run_command(testbed_, rest.front(), folder) : in_session(rest, folder);
    } catch (const launch::JobFailure& failure) {
      result.failure = listener_.failure_text(failure.seen);
    } catch (const Error& error) {
      result.failure = error.what();
    }
    result.took = std::chrono::steady_clock::now() - began;
    // A worker that broke down while it ended the run before is no fault of this one's.
    const bool blameless = inherits && !session_->connected() && launch::interruption() == 0;
    if (inherits && !blameless) session_->copy_logs(folder);
    if (!result.failure.empty() || !session_ || session_->over()) end_session();
    return blameless ? attempt(rest) : result;
  }

  RunResult in_session(Runs rest, const std::filesystem::path& folder) {
    if (!session_) {
      const auto end = std::find_if(rest.begin() + 1, rest.end(), [&](const Replicate& next) {
        return given_up(next) || !can_share(testbed_, rest.front(), next);
      });
      session_.emplace(testbed_, Runs(rest.begin(), end), folder);
    }
    return session_->run_next();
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
      learn_time(run, result.took);
      failures_in_a_row_[run.of] = 0;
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
  std::map<const StudyCase*, TimeTaken> of_case_;
  std::map<const StudyPart*, TimeTaken> of_part_;
  TimeTaken of_all_;
  std::map<const StudyCase*, int> failures_in_a_row_;
  int failures_ = 0;
  std::optional<Session> session_;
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
  const StudyFolder folder = open_study_folder(options.root, study, run_id, settings);
  StudyRunner(testbed, runs, folder.path, listener).run_all(runs.size());
  Results results = collect_results(study, folder.path, folder.facts);
  listener.concluded(results);
  return results;
}

}  // namespace collsight::lab
