// collsight trials: plants faults in real jobs and counts how often `why` names them.
#include "output/text/commands.hpp"

#include <random>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "cli/shared_options.hpp"
#include "launch/interrupt.hpp"
#include "output/json/commands.hpp"
#include "output/text/findings.hpp"
#include "workflows/trials/layouts.hpp"
#include "workflows/trials/run.hpp"

namespace collsight::cli {
namespace {

class TrialsCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.path("-o,--output", folder_, "Where the trials go; a folder that has a plan is resumed")
        .value_name("DIR")
        .required();
    trials::Draw& draw = options_.draw;
    declare_backend(options, options_.backend, "The default is NCCL if there is a GPU");
    options.number("--ranks", draw.ranks, "Ranks in each trial").between(2, trials::kMostTrialRanks);
    options.number("--per-cause", draw.per_cause, "Trials of each cause").between(0, 1000);
    options.number("--healthy", draw.healthy, "Trials with no fault").between(0, 1000);
    const Option in_jobs =
        options
            .number("--pytorch", draw.in_jobs,
                    "Adds real jobs: so many with each of ten faults, and four times as many with none")
            .between(0, 1000);
    std::vector<std::string> layouts;
    for (const trials::JobLayout& layout : trials::kJobLayouts) layouts.emplace_back(layout.name);
    options
        .list("--layouts", draw.layouts, "Of the real jobs (default: all that python3 has the packages for)")
        .several_words()
        .one_of(layouts)
        .needs(in_jobs);
    options.number("--seed", seed_, "The same seed draws the same trials (default: a new one)");
    options.number("--timeout", timeout_s_, "A hang that was not planted is this long with no rank moving")
        .value_name("SECONDS")
        .between(2, 86400);
    options.flag("--score", score_only_, "Run nothing, and score what the folder holds");
    options.flag("--json", json_, "Print one JSON object");
  }

  int run() override {
    const trials::TrialFolder folder{absolute(folder_)};
    if (!score_only_) run_all(folder);
    const std::vector<trials::Score> scores = trials::score_trials(folder);
    fmt::print("{}", json_ ? trials_json_line(scores) : trials_text(scores));
    return trials::meets_targets(scores) ? kNoFinding : kFinding;
  }

 private:
  void run_all(const trials::TrialFolder& folder) {
    options_.draw.seed =
        static_cast<std::uint64_t>(seed_.value_or(static_cast<int>(std::random_device{}() >> 1U)));
    options_.timeout = from_seconds(timeout_s_);
    const bool redraws = takes_escape_codes(stderr);
    const auto drawing = [](const launch::Placement& placement, const trials::Draw& draw) {
      fmt::print(stderr, "Trials on {} with {} ranks, from seed {}.\n", name(placement.backend),
                 placement.ranks, static_cast<int>(draw.seed));
      if (draw.in_jobs > 0) fmt::print(stderr, "Layouts of the real jobs: {}.\n", joined(draw.layouts, ", "));
    };
    const auto progress = [redraws](std::size_t over, std::size_t all) {
      fmt::print(stderr, "trial {} of {}{}", over + 1, all, redraws ? '\r' : '\n');
    };
    const auto failed = [](const trials::Trial& trial, const Supervision& seen) {
      fmt::print(stderr, "Trial {:03} failed. {}\n", trial.number, printable(failure_text(seen)));
    };
    trials::run_trials(folder, options_, {drawing, progress, failed});
    if (redraws) fmt::print(stderr, "\n");
    launch::honour_interruption();
  }

  std::filesystem::path folder_;
  trials::TrialOptions options_;
  double timeout_s_ = to_seconds(options_.timeout);
  std::optional<int> seed_;
  bool score_only_ = false;
  bool json_ = false;
};

const Listing kTrialsListing{13, "trials", "Plant faults in real jobs, and count how many are found",
                             make<TrialsCommand>};

}  // namespace
}  // namespace collsight::cli
