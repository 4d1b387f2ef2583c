// collsight lab: runs a study's controlled experiments, and writes its tables and report.
#include "workflows/lab/lab.hpp"

#include <cstdio>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/shared_options.hpp"
#include "launch/interrupt.hpp"
#include "output/export/formats.hpp"
#include "output/json/commands.hpp"
#include "output/text/findings.hpp"
#include "output/text/lab.hpp"

namespace collsight::cli {
namespace {

class LabCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.text("study", study_, "A shipped study, such as proxy-socket, or a TOML file; none lists them")
        .value_name("STUDY");
    options.path("--root", lab_.root, "Results go to ROOT/logs/NAME/RUN_ID").value_name("ROOT");
    const Option run_id =
        options.text("--run-id", lab_.run_id, "Default: the UTC time. A run that exists is resumed.")
            .value_name("RUN_ID");
    options.flag("--resume", lab_.resume, "Resume the study's newest run").excludes(run_id);
    options
        .number("--samples", lab_.overrides.samples,
                "Replicates of each case, unless its part says (default: 5)")
        .between(1, lab::kMostSamples);
    options.number("--cycles", lab_.overrides.cycles, "Cycles of each sweep (default: 5)")
        .between(1, lab::kMostCycles);
    options.text("--only", only_, "Run only these parts, with commas between").value_name("PARTS");
    options.text("--fresh", fresh_, "What each run gets anew, in place of the file's choice")
        .one_of({"process", "communicator"});
    options.number("--ranks", lab_.overrides.ranks, "In place of the study's").between(2, lab::kMostRanks);
    declare_backend(options, lab_.wishes.backend, "In place of the study's");
    declare_gpu_use(options, lab_.wishes);
    const Option json = options.flag("--json", json_, "Print one JSON object");
    options.flag("--dry-run", dry_run_, "Check the file, and list its runs in order").excludes(json);
    options.flag("--show", show_, "Print the study's file").excludes(json);
  }

  int run() override {
    if (study_.empty() && json_) throw Error("{}", trimmed(shipped_studies_text()));
    if (study_.empty()) return print(shipped_studies_text());
    if (!lab_.run_id.empty() && !lab::is_plain_name(lab_.run_id))
      throw Error("--run-id {}: it names a folder: use letters, digits, _, - and .", lab_.run_id);
    if (!fresh_.empty()) lab_.overrides.fresh_process = fresh_ == "process";
    const lab::Study study = lab::load_study(study_, lab_.overrides);
    const std::vector<lab::Replicate> runs = lab::schedule(study, only_);
    if (show_ || dry_run_) return print(show_ ? study.text : lab_plan_text(runs));

    const auto starting = [&runs](const lab::Replicate& run, std::size_t number, std::optional<Nanos> left) {
      tell(lab_progress_line(run, number, runs.size(), left));
    };
    const auto failed = [](const lab::RunResult& result, bool case_is_left) {
      tell("  Failed: " + printable(result.failure) +
           (case_is_left ? "\n  That is twice, so the case is left.\n" : "\n"));
    };
    const auto words = [](const Supervision& seen) { return failure_text(seen); };
    const auto summary = [](const Finding& finding) { return describe(finding).summary; };
    const lab::Results results =
        lab::run_study(study, runs, lab_, {starting, failed, words, summary, write_lab_files});
    if (results.completed < results.planned) {
      tell(fmt::format("To make the runs that are missing, give the command again with --run-id {}\n",
                       format::field(results.facts, "run_id")));
    }
    print(json_ ? lab_json_line(results) : lab_text(results));
    launch::honour_interruption();
    if (results.completed == 0) return kFailed;
    return results.failed() ? kFinding : kNoFinding;
  }

 private:
  // Not fmt::print, which throws if nobody reads any more.
  static void tell(const std::string& text) { std::fputs(text.c_str(), stderr); }
  static int print(const std::string& text) {
    std::fputs(text.c_str(), stdout);
    return kNoFinding;
  }

  std::string study_;
  std::string only_;
  std::string fresh_;
  lab::LabOptions lab_;
  bool dry_run_ = false;
  bool show_ = false;
  bool json_ = false;
};

const Listing kLabListing{7, "lab", "Run controlled experiments on NCCL's threads, or on your own command",
                          make<LabCommand>};

}  // namespace
}  // namespace collsight::cli
