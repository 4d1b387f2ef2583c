#include <algorithm>

#include "base/error.hpp"
#include "cli/command.hpp"
#include "cli/source.hpp"
#include "model/measurements_file.hpp"
#include "output/text/comparison.hpp"
#include "output/text/notes.hpp"
#include "trace/recording.hpp"

namespace collsight::cli {
namespace {

/// The runs in a folder of repeats: its run folders, recordings and measurements. Any other path is one
/// source. `others` gets the names of what else such a folder holds.
std::vector<std::filesystem::path> repeats_in(const std::filesystem::path& path,
                                              std::vector<std::string>& others) {
  std::vector<std::filesystem::path> repeats;
  std::error_code unreadable;
  if (is_directory(path, unreadable) && !holds_measurements(path)) {
    for (const std::filesystem::directory_entry& entry :
         std::filesystem::directory_iterator(path, unreadable)) {
      if (holds_measurements(entry) || (entry.is_directory() && holds_recording(entry))) {
        repeats.push_back(entry);
      } else if (std::string name = entry.path().filename().string(); !name.starts_with('.')) {
        others.push_back(std::move(name));
      }
    }
  }
  std::ranges::sort(repeats);
  if (repeats.empty()) others.clear();
  return repeats.empty() ? std::vector{path} : repeats;
}

class CompareCommand : public Command {
 public:
  void declare(Options& options) override {
    options.path("A", before_, "The baseline: any source, or a folder of repeats").value_name("").required();
    options.path("B", after_, "What to hold against it").value_name("").required();
    options
        .number("--fail-on-regression", threshold_,
                "Exit with 1 if a size is slower by more than this, or B has wrong data or broke off")
        .value_name("PCT")
        .between(0, 1e6);
    options
        .number("--min-change", least_,
                "Less than this is no change (default: 5, or a lower --fail-on-regression)")
        .value_name("PCT")
        .between(0, 1e6);
    options.flag("--all", all_, "List the sizes that did not change too");
    options.flag("--json", json_, "Print one JSON object");
    options.text("--run-a", run_before_, "Which of A's runs, as for --run in why").value_name("RUN");
    options.text("--run-b", run_after_, "Which of B's runs").value_name("RUN");
    declare_import_choices(options, choices_);
  }

  int run() override {
    if (before_ == "-" && after_ == "-") throw Error("only one of A and B can be standard input");
    const std::vector<compare::ComparedRun> before = read_side("A", before_, run_before_);
    const std::vector<compare::ComparedRun> after = read_side("B", after_, run_after_);
    const double least =
        least_ ? *least_ / 100 : std::min(compare::kLeastChange, threshold_.value_or(100) / 100);
    const compare::Comparison comparison = compare::compare(before, after, least);
    if (comparison.curves.empty()) {
      throw Error(
          "{} and {} have no collective of one size and configuration in common; collsight export lists what "
          "each holds",
          before_.string(), after_.string());
    }
    ComparisonView view{.comparison = comparison, .notes = notes_, .all_sizes = all_};
    if (threshold_) {
      view.threshold = *threshold_ / 100;
      view.failed = comparison.regressions(*view.threshold) > 0 || !comparison.faults.empty();
    }
    fmt::print("{}", json_ ? comparison_json(view) : comparison_text(view));
    return view.failed ? kFinding : kNoFinding;
  }

 private:
  std::vector<compare::ComparedRun> read_side(std::string_view side, const std::filesystem::path& path,
                                              const std::string& run) {
    ImportChoices choices = choices_;
    choices.run = run;
    std::vector<compare::ComparedRun> runs;
    std::vector<std::string> others;
    for (const std::filesystem::path& each : run.empty() ? repeats_in(path, others) : std::vector{path}) {
      const Source source({each.string()}, choices);
      source.require_data();
      std::vector<std::string> notes = source.notes();
      if (source.has_trace() && (source.chooses_run() || !source.has_measurements())) {
        const Trace trace = source.trace();
        runs.push_back(compare::run_of(trace));
        if (runs.back().with_waiting.empty())
          throw Error("{}: has no timed collective that was repeated; {}", each.string(),
                      source.is_imported() ? "collsight why says what it does show"
                                           : "record at level kernels, and for longer");
        for (const Note& warning : trace.warnings) notes.push_back(note_text(warning));
      } else {
        runs.push_back(compare::run_of(source.measurements(), source.evidence()));
      }
      for (const std::string& note : notes) {
        const std::string placed = fmt::format("{}: {}", side, note);
        if (std::ranges::count(notes_, placed) == 0) notes_.push_back(placed);
      }
    }
    if (!others.empty()) {
      notes_.push_back(fmt::format("{}: Only collsight's own runs in {} were read, and not {}{}.", side,
                                   path.string(), std::ranges::min(others),
                                   others.size() > 1 ? fmt::format(" and {} more", others.size() - 1) : ""));
    }
    return runs;
  }

  std::filesystem::path before_;
  std::filesystem::path after_;
  std::string run_before_;
  std::string run_after_;
  ImportChoices choices_;
  std::optional<double> threshold_;
  std::optional<double> least_;
  bool all_ = false;
  bool json_ = false;
  std::vector<std::string> notes_;
};

const Listing kCompareListing(9, "compare", "Say what changed between two runs, beyond noise",
                              make<CompareCommand>);

}  // namespace
}  // namespace collsight::cli
