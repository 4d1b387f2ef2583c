// collsight why: who lost the time and why, and where a hang stands.
#include <cstdio>
#include <set>
#include <thread>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "check/run_folder.hpp"
#include "cli/command.hpp"
#include "cli/hang_alarm.hpp"
#include "cli/saved_verdict.hpp"
#include "launch/interrupt.hpp"
#include "model/measurements_file.hpp"
#include "output/diagnosis_json.hpp"
#include "output/diagnosis_text.hpp"
#include "output/prometheus.hpp"
#include "trace/recording.hpp"

namespace collsight::cli {
namespace {

class Why final : public Command {
 public:
  void declare(Options& options) override {
    options.path("folder", folder_, "A recording, or the run folder of a check").value_name("DIR").required();
    Option json = options.flag("--json", json_, "Print one JSON object; with --follow, one a line");
    Option hosts =
        options
            .flag("--suspect-hosts", suspect_hosts_, "Print only the hosts at fault, for Slurm's --exclude")
            .excludes(json);
    Option run = options.text("--run", run_, "A job id, or a number that counts back from the newest run, 1")
                     .value_name("RUN");
    options
        .list("--table", tables_,
              "Measurements of other algorithms to hold the job's against; may be repeated")
        .value_name("FILE");
    const Option follow = options.flag("--follow", follow_, "Keep reading a running job until it ends")
                              .excludes(run)
                              .excludes(hosts);
    options.number("--interval", interval_s_, "With --follow, seconds between looks")
        .between(0.1, 3600)
        .needs(follow)
        .value_name("S");
    options.number("--window", window_s_, "With --follow, how many seconds of the job to judge")
        .between(1, 1e6)
        .needs(follow)
        .value_name("S");
    declare_hang_after(options, hang_after_);
    options.path("--prometheus", metrics_, "Also write metrics for the node exporter's text-file collector")
        .value_name("FILE");
  }

  int run() override {
    for (const std::string& path : tables_) {
      for (Series& series : read_measurements(path).series) table_.series.push_back(std::move(series));
    }
    if (follow_) return follow();
    const Diagnosis diagnosis = judge(read_recording(folder_, run_));
    fmt::print("{}", json_            ? json_line(diagnosis_json(diagnosis, "why"))
                     : suspect_hosts_ ? suspect_hosts_text(diagnosis)
                                      : diagnosis_text(diagnosis));
    return diagnosis.findings.empty() ? kNoFinding : kFinding;
  }

 private:
  [[nodiscard]] Diagnosis judge(const Trace& trace) const {
    Diagnosis diagnosis = diagnose(trace, {tables_.empty() ? nullptr : &table_, hang_after_});
    if (run_.empty() && !follow_) add_what_check_saw(diagnosis);
    if (!metrics_.empty()) write_file(metrics_, prometheus_text(diagnosis, trace));
    return diagnosis;
  }

  /// No recording shows these.
  void add_what_check_saw(Diagnosis& diagnosis) const {
    const std::filesystem::path verdict = check::RunFolder{folder_}.verdict();
    if (!holds_measurements(folder_) || !std::filesystem::is_regular_file(verdict)) return;
    Diagnosis saved;
    restore_verdict(verdict, saved);
    for (Finding& finding : saved.findings) {
      if (finding.cause == Cause::dead_rank || finding.cause == Cause::wrong_data)
        add_finding(diagnosis, std::move(finding));
    }
  }

  int follow() {
    if (std::filesystem::is_regular_file(folder_))
      throw Error("{}: --follow needs the folder that a job records into", folder_.string());
    launch::catch_interruptions();
    LiveRecording recording(folder_, from_seconds(window_s_));
    if (!holds_recording(folder_))
      fmt::print(stderr, "collsight: waiting for a recording in {}\n", printable(folder_.string()));
    int status = kNoFinding;
    while (launch::interruption() == 0) {
      const auto next = std::chrono::steady_clock::now() + from_seconds(interval_s_);
      if (const std::optional<Trace> trace = recording.look()) {
        const Diagnosis diagnosis = judge(*trace);
        if (!diagnosis.findings.empty()) status = kFinding;
        show_look(diagnosis, !trace->running);
        if (!trace->running) break;
      }
      while (launch::interruption() == 0 && std::chrono::steady_clock::now() < next)
        std::this_thread::sleep_for(std::chrono::milliseconds{50});
    }
    launch::honour_interruption();
    return status;
  }

  /// People are told only what has changed.
  void show_look(const Diagnosis& diagnosis, bool last) {
    Standing now{diagnosis.verdict, {}};
    for (const Finding& finding : diagnosis.findings) now.second.emplace(finding.cause, finding.rank);
    if (json_) {
      fmt::print("{}", json_line(diagnosis_json(diagnosis, "why")));
    } else if (last) {
      fmt::print("At {}, the job has ended.\n{}", show_time(diagnosis.duration), diagnosis_text(diagnosis));
    } else if (now != shown_) {
      fmt::print("At {}:\n{}\n", show_time(diagnosis.duration), verdict_text(diagnosis));
    }
    shown_ = std::move(now);
    std::fflush(stdout);
  }

  using Standing = std::pair<Verdict, std::set<std::pair<Cause, std::optional<int>>>>;

  std::filesystem::path folder_;
  std::filesystem::path metrics_;
  std::string run_;
  std::vector<std::string> tables_;
  bool json_ = false;
  bool suspect_hosts_ = false;
  bool follow_ = false;
  double interval_s_ = 2;
  double window_s_ = 120;
  std::optional<Nanos> hang_after_;
  Measurements table_;
  std::optional<Standing> shown_;
};

const Listing kWhyListing{4, "why", "Say who lost the time and why, or where a hang stands", make<Why>};

}  // namespace
}  // namespace collsight::cli
