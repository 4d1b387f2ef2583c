// collsight record: runs an unchanged program under the probes.
#include <cstdio>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/hang_alarm.hpp"
#include "workflows/record/foreground_job.hpp"
#include "workflows/record/job_watch.hpp"
#include "workflows/record/record.hpp"

#include "probes/writer/environment.hpp"
#include "probes/writer/staging.hpp"

namespace collsight::cli {
namespace {

class Record final : public Command {
 public:
  void declare(Options& options) override {
    const std::vector<std::string> levels{"ops", "kernels", "steps"};
    options
        .path("-o,--output", probes_.folder,
              "Where to record (default: $COLLSIGHT_DIR, or collsight-recording)")
        .value_name("DIR");
    Option change =
        options.text("--set-level", new_level_, "Change the level of the job that is recording into DIR")
            .one_of(levels);
    change.excludes(
        options.text("--level", probes_.level, "How much to record (default: $COLLSIGHT_LEVEL, or kernels)")
            .one_of(levels));
    change.excludes(
        options.number("--sample", probes_.sample, "Keep every call, but time only one collective in N")
            .between(1, 1e6));
    change.excludes(options.flag("--gpu-kernels", probes_.gpu_kernels,
                                 "Also record every GPU kernel, copy and NVTX range"));
    change.excludes(options.flag("--sockets", probes_.sockets, "Also record socket calls"));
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
    if (!new_level_.empty()) return set_level();
    if (command_.empty())
      throw Error("nothing to run; give a command, as in: collsight record -o DIR -- python train.py");

    set_probe_variables(probes_);
    JobWatch watch(probes_.folder);
    ForegroundJob job(command_);
    // Under a launcher every rank has a `record` of its own, and one alarm is enough.
    std::optional<HangAlarm> alarm;
    if (report_hangs_ && record::launcher_rank().value_or(0) == 0) alarm.emplace(probes_.folder, hang_after_);
    const JobEnding ending = job.wait([&] {
      watch.look(job.pid());
      if (alarm && watch.recorded()) std::fputs(alarm->news().c_str(), stderr);
    });
    record::finish_staged(std::filesystem::absolute(probes_.folder));
    if (job.started()) report(watch);
    return pass_on(ending);
  }

 private:
  [[nodiscard]] int set_level() const {
    if (!std::filesystem::is_directory(probes_.folder)) {
      throw Error("{}: no such folder; give -o the one that the job records into", probes_.folder.string());
    }
    write_file(probes_.folder / "level", new_level_ + '\n');
    fmt::print(stderr, "collsight: asked the ranks that record into {} for level {}\n",
               printable(probes_.folder.string()), new_level_);
    return kNoFinding;
  }

  /// Written with `fputs`, which cannot throw: a closed stderr must not change the exit status.
  void report(const JobWatch& watch) const {
    const std::string folder = probes_.folder.string();
    std::string message;
    if (!watch.recorded()) {
      message = "nothing was recorded: " + watch.why_nothing(command_.front());
    } else if (record::launcher_rank().value_or(0) == 0) {
      message = fmt::format("recorded into {0}; next: collsight why {0}", folder);
    }
    if (!message.empty()) std::fputs(fmt::format("collsight: {}\n", printable(message)).c_str(), stderr);
  }

  ProbeChoice probes_;
  bool report_hangs_ = false;
  std::optional<Nanos> hang_after_;
  std::string new_level_;
  std::vector<std::string> command_;
};

const Listing kRecordListing{3, "record", "Run an NCCL program, unchanged, and record it", make<Record>};

}  // namespace
}  // namespace collsight::cli
