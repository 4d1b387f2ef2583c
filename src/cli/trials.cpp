// collsight trials: plants faults in real jobs and counts how often `why` names them.
#include "output/text/trials.hpp"

#include <random>

#include "base/error.hpp"
#include "base/terminal.hpp"
#include "cli/command.hpp"
#include "launch/interrupt.hpp"
#include "workflows/trials/run.hpp"

namespace collsight::cli {
namespace {

class TrialsCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.path("-o,--output", folder_, "Where the trials go; a folder that has a plan is resumed")
        .value_name("DIR")
        .required();
    options.text("--backend", backend_, "The default is NCCL if there is a GPU").one_of({"nccl", "mpi"});
    options.number("--ranks", draw_.ranks, "Ranks in each trial").between(2, 16);
    options.number("--per-cause", draw_.per_cause, "Trials of each cause").between(0, 1000);
    options.number("--healthy", draw_.healthy, "Trials with no fault").between(0, 1000);
    options
        .number("--pytorch", draw_.in_pytorch,
                "How many late ranks, hangs, mismatches and healthy runs, each, to run in PyTorch")
        .between(0, 1000);
    options.number("--seed", seed_, "The same seed draws the same trials (default: a new one)");
    options.flag("--score", score_only_, "Run nothing, and score what the folder holds");
    options.flag("--json", json_, "Print one JSON object");
  }

  int run() override {
    const trials::TrialFolder folder(std::filesystem::absolute(folder_));
    if (!score_only_) run_all(folder);
    const std::vector<trials::Score> scores = trials::score_trials(folder);
    fmt::print("{}", json_ ? trials_json_line(scores) : trials_text(scores));
    return trials::meets_targets(scores) ? kNoFinding : kFinding;
  }

 private:
  void run_all(const trials::TrialFolder& folder) {
    launch::catch_interruptions();
    launch::Wishes wishes{.ranks = draw_.ranks};
    if (!backend_.empty())
      wishes.backend = backend_ == "mpi" ? launch::BackendKind::mpi : launch::BackendKind::nccl;
    const launch::Machine machine =
        launch::survey_machine(backend_ == "mpi" ? launch::Look::no_gpus : launch::Look::for_a_run);
    if (!machine.gpus.empty()) wishes.sharing = launch::Sharing::threads;
    const launch::Placement placement = launch::place_ranks(wishes, machine, std::nullopt);
    if (draw_.in_pytorch > 0 &&
        (placement.backend == launch::BackendKind::mpi || draw_.ranks % 2 != 0 || draw_.ranks < 4)) {
      throw Error("--pytorch needs a GPU, and an even number of ranks from 4 up");
    }
    const int seed = seed_.value_or(static_cast<int>(std::random_device{}() >> 1U));
    draw_.seed = static_cast<std::uint64_t>(seed);
    if (!std::filesystem::exists(folder.plan())) {
      fmt::print(stderr, "Trials on {} with {} ranks, from seed {}.\n", name(placement.backend), draw_.ranks,
                 seed);
    }
    const bool redraws = takes_escape_codes(stderr);
    trials::run_trials(folder, draw_, placement, [redraws](std::size_t over, std::size_t all) {
      fmt::print(stderr, "trial {} of {}{}", over + 1, all, redraws ? '\r' : '\n');
    });
    if (redraws) fmt::print(stderr, "\n");
    launch::honour_interruption();
  }

  std::filesystem::path folder_;
  std::string backend_;
  trials::Draw draw_;
  std::optional<int> seed_;
  bool score_only_ = false;
  bool json_ = false;
};

const Listing kTrialsListing{13, "trials", "Plant faults in real jobs, and count how often why names them",
                             make<TrialsCommand>};

}  // namespace
}  // namespace collsight::cli
