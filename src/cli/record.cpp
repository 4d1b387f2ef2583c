// collsight record: runs an unchanged program under the probes.
#include <cstdio>

#include "base/error.hpp"
#include "cli/shared_options.hpp"
#include "output/text/commands.hpp"
#include "output/text/diagnosis.hpp"
#include "probes/writer/environment.hpp"
#include "workflows/record/follow.hpp"

namespace collsight::cli {
namespace {

class Record final : public Command {
 public:
  void declare(Options& options) override {
    const std::vector<std::string> levels(format::kLevelNames.begin(), format::kLevelNames.end());
    options
        .path("-o,--output", probes_.folder,
              "Where to record (default: $COLLSIGHT_DIR, or collsight-recording)")
        .value_name("DIR");
    Option change =
        options.text("--set-level", new_level_, "Change the level of the job that is recording into DIR")
            .one_of(levels);
    change.excludes(
        options.text("--level", probes_.level, "How much to record (default: $COLLSIGHT_LEVEL, or launches)")
            .one_of(levels));
    change.excludes(
        options.number("--sample", probes_.sample, "Keep every call, but time only one collective in N")
            .between(1, 1e6));
    change.excludes(options.flag("--gpu-kernels", probes_.gpu_kernels,
                                 "Also record every GPU kernel, copy and NVTX range"));
    change.excludes(options.flag("--sockets", probes_.sockets, "Also record socket calls"));
    change.excludes(options.flag("--no-stacks", probes_.no_stacks, "Do not take the ranks' stacks"));
    const Option report =
        options.flag("--report-hangs", report_hangs_, "Name the culprit of a hang on stderr while it lasts");
    change.excludes(report);
    declare_hang_after(options, hang_after_).needs(report);
    change.excludes(options.list("command", command_, "The program and its arguments").value_name("CMD"));
    options.stop_at_first_argument();
    options.footer(
        "Examples:\n"
        "  collsight record -o run -- torchrun --nproc-per-node 8 train.py\n"
        "  srun collsight record -o /shared/run -- python train.py\n"
        "  collsight record -o run --set-level steps\n"
        "The output, the signals and the exit status are the command's.");
  }

  int run() override {
    if (probes_.folder.empty()) probes_.folder = record::recording_folder();
    if (!new_level_.empty()) {
      record::request_level(probes_.folder, new_level_);
      std::fputs(level_request_text(probes_.folder, new_level_).c_str(), stderr);
      return kNoFinding;
    }
    if (command_.empty())
      throw Error("nothing to run; give a command, as in: collsight record -o DIR -- python train.py");

    // Under a launcher every rank has a `record` of its own, and one is enough to speak for the job.
    const bool speaks = record::launcher_rank().value_or(0) == 0;
    std::optional<HangAlarm> alarm;
    if (report_hangs_ && speaks) alarm.emplace(probes_.folder, hang_after_);
    // `fputs` cannot throw: a closed stderr must not change the exit status.
    const record::RecordedJob job = record::record_job(probes_, command_, [&alarm] {
      const std::optional<Diagnosis> news = alarm ? alarm->news() : std::nullopt;
      if (!news) return;
      const std::string text = news->findings.empty() ? "the job moves again\n" : verdict_text(*news);
      std::fputs(("collsight: " + text).c_str(), stderr);
    });
    if (job.end.started && (speaks || job.nothing))
      std::fputs(recorded_text(probes_.folder, job).c_str(), stderr);
    return record::pass_on(job.end.exit);
  }

 private:
  record::ProbeChoice probes_;
  bool report_hangs_ = false;
  std::optional<Nanos> hang_after_;
  std::string new_level_;
  std::vector<std::string> command_;
};

const Listing kRecordListing{3, "record", "Run an NCCL program, unchanged, and record it", make<Record>};

}  // namespace
}  // namespace collsight::cli
