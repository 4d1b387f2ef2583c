// collsight lab: runs a study's controlled experiments, and writes its tables and report.
#include "workflows/lab/lab.hpp"

#include <algorithm>
#include <cstdio>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "launch/interrupt.hpp"
#include "output/export/lab_files.hpp"
#include "output/html/lab_report.hpp"
#include "output/text/lab.hpp"
#include "workflows/lab/study_folder.hpp"

namespace collsight::cli {
namespace {

class LabCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.text("study", study_, "A shipped study, such as proxy-socket, or a TOML file; none lists them")
        .value_name("STUDY");
    options.path("--root", root_, "Results go to ROOT/logs/NAME/RUN_ID").value_name("ROOT");
    const Option run_id =
        options.text("--run-id", run_id_, "Default: the UTC time. A run that exists is resumed.")
            .value_name("RUN_ID");
    options.flag("--resume", resume_, "Resume the study's newest run").excludes(run_id);
    options
        .number("--samples", overrides_.samples, "Replicates of each case, unless its part says (default: 5)")
        .between(1, lab::kMostSamples);
    options.number("--cycles", overrides_.cycles, "Cycles of each sweep (default: 5)")
        .between(1, lab::kMostCycles);
    options.text("--only", only_, "Run only these parts, with commas between").value_name("PARTS");
    options.text("--fresh", fresh_, "What each run gets anew, in place of the file's choice")
        .one_of({"process", "communicator"});
    options.number("--ranks", overrides_.ranks, "In place of the study's").between(2, lab::kMostRanks);
    options.text("--backend", backend_, "In place of the study's").one_of({"nccl", "mpi"});
    options.text("--share-gpu", sharing_, "Put all ranks on one GPU (default with one GPU: threads)")
        .one_of({"threads", "processes"});
    options.text("--nccl-library", wishes_.nccl_library, "The libnccl.so to load, in place of a search")
        .value_name("FILE");
    const Option json = options.flag("--json", json_, "Print one JSON object");
    options.flag("--dry-run", dry_run_, "Check the file, and list its runs in order").excludes(json);
    options.flag("--show", show_, "Print the study's file").excludes(json);
  }

  int run() override {
    if (study_.empty() && json_) throw Error("{}", trimmed(shipped_studies_text()));
    if (study_.empty()) return print(shipped_studies_text());
    if (!run_id_.empty() && !lab::is_plain_name(run_id_))
      throw Error("--run-id {}: it names a folder: use letters, digits, _, - and .", run_id_);
    if (!fresh_.empty()) overrides_.fresh_process = fresh_ == "process";
    const lab::Study study = lab::load_study(study_, overrides_);
    const std::vector<lab::Replicate> runs = chosen_runs(study);
    if (show_ || dry_run_) return print(show_ ? study.text : lab_plan_text(runs));

    launch::catch_interruptions();
    const lab::Results results = carry_out(study, runs);
    write_lab_files(results);
    if (results.completed < results.planned) {
      tell(fmt::format("To make the runs that are missing, give the command again with --run-id {}\n",
                       format::field(results.facts, "run_id")));
    }
    print(json_ ? lab_json_line(results) : lab_text(results));
    launch::honour_interruption();
    if (results.completed == 0) return kFailed;
    const bool broken =
        std::ranges::count(results.checks, lab::Status::fail, &lab::AcceptanceResult::status) > 0;
    return broken || !results.failures.empty() ? kFinding : kNoFinding;
  }

 private:
  // Not fmt::print, which throws if nobody reads any more.
  static void tell(const std::string& text) { std::fputs(text.c_str(), stderr); }
  static int print(const std::string& text) {
    std::fputs(text.c_str(), stdout);
    return kNoFinding;
  }

  [[nodiscard]] std::vector<lab::Replicate> chosen_runs(const lab::Study& study) const {
    std::vector<lab::Replicate> runs = lab::schedule(study);
    if (only_.empty()) return runs;
    std::vector<std::string> names;
    for (const lab::StudyPart& part : study.parts) names.push_back(part.name);
    const std::vector<std::string_view> wanted = split(only_, ',');
    for (const std::string_view name : wanted) {
      if (std::ranges::count(names, name) == 0)
        throw Error("--only: no part \"{}\"; there are {}", name, joined(names, ", "));
    }
    std::erase_if(runs, [&wanted](const lab::Replicate& run) {
      return std::ranges::count(wanted, run.part->name) == 0;
    });
    return runs;
  }

  lab::Results carry_out(const lab::Study& study, std::span<const lab::Replicate> runs) {
    if (!backend_.empty())
      wishes_.backend = backend_ == "mpi" ? launch::BackendKind::mpi : launch::BackendKind::nccl;
    if (!sharing_.empty())
      wishes_.sharing = sharing_ == "threads" ? launch::Sharing::threads : launch::Sharing::processes;
    if (resume_) run_id_ = lab::newest_run_id(root_, study);
    const lab::Testbed testbed(study, wishes_);
    lab::Row settings = testbed.description();
    settings["samples"] = std::to_string(study.samples);
    if (overrides_.cycles) settings["cycles"] = std::to_string(*overrides_.cycles);
    if (!fresh_.empty()) settings["fresh"] = fresh_;
    const lab::StudyFolder folder(root_, study, run_id_, settings);

    const auto starting = [runs](const lab::Replicate& run, std::size_t number, std::optional<Nanos> left) {
      tell(lab_progress_line(run, number, runs.size(), left));
    };
    const auto failed = [](const lab::Replicate& /*run*/, const lab::RunResult& result, bool case_is_left) {
      tell("  Failed: " + printable(result.failure) +
           (case_is_left ? ". That is twice, so the case is left.\n" : "\n"));
    };
    lab::make_runs(testbed, runs, folder.path(), {starting, failed});
    return lab::collect_results(study, folder.path(), folder.facts());
  }

  std::string study_;
  std::filesystem::path root_ = ".";
  std::string run_id_;
  std::string only_;
  std::string fresh_;
  std::string backend_;
  std::string sharing_;
  lab::Overrides overrides_;
  launch::Wishes wishes_;
  bool resume_ = false;
  bool dry_run_ = false;
  bool show_ = false;
  bool json_ = false;
};

const Listing kLabListing{7, "lab", "Run controlled experiments on NCCL's threads, or on your own command",
                          make<LabCommand>};

}  // namespace
}  // namespace collsight::cli
