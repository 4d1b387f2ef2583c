// collsight why: who lost the time and why, and where a hang stands.
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/shared_options.hpp"
#include "model/file_kinds.hpp"
#include "output/export/formats.hpp"
#include "output/json/diagnosis.hpp"
#include "output/text/diagnosis.hpp"
#include "trace/recording.hpp"
#include "workflows/record/follow.hpp"

namespace collsight::cli {
namespace {

class Why final : public Command {
 public:
  void declare(Options& options) override {
    const Option run = declare_paths(options, source_);
    const auto [since, until] = declare_span(options, source_);
    declare_import_choices(options, source_.choices);
    Option json = options.flag("--json", json_, "Print one JSON object; with --follow, one a line");
    Option hosts =
        options
            .flag("--suspect-hosts", suspect_hosts_, "Print only the hosts at fault, for Slurm's --exclude")
            .excludes(json);
    options
        .list("--table", tables_,
              "Measurements of other algorithms to hold the job's against; may be repeated")
        .value_name("FILE");
    const Option follow = options.flag("--follow", follow_, "Keep reading a running job until it ends")
                              .excludes(run)
                              .excludes(since)
                              .excludes(until)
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
    if (!metrics_.empty()) {
      source_.refuse_to_replace(metrics_);
      require_replaceable(metrics_, kMetricsFile);
    }
    for (const std::string& path : tables_) {
      const Source table(path);
      print_notes(table);
      for (Series& series : table.measurements().series) table_.series.push_back(std::move(series));
    }
    if (follow_ && !is_check_folder({source_.paths.front()})) return follow();
    const Diagnosis diagnosis = judge_source();
    const std::string hosts = suspect_hosts_ ? suspect_hosts_text(diagnosis) : "";
    fmt::print("{}", json_            ? json_line(diagnosis_json(diagnosis, "why"))
                     : suspect_hosts_ ? hosts
                                      : diagnosis_text(diagnosis));
    if (suspect_hosts_ && hosts.empty())
      fmt::print(stderr, "collsight: no host is suspect: {}\n", no_suspect_text(diagnosis));
    return diagnosis.findings.empty() ? kNoFinding : kFinding;
  }

 private:
  [[nodiscard]] DiagnosisOptions diagnosis_options() const {
    return {tables_.empty() ? nullptr : &table_, hang_after_};
  }

  [[nodiscard]] Diagnosis judge_source() {
    const Run run = source_.take_run();
    Diagnosis diagnosis = diagnose(run, diagnosis_options());
    const Trace none;
    if (!metrics_.empty())
      write_file(metrics_, prometheus_text(diagnosis, run.recording ? *run.recording : none));
    return diagnosis;
  }

  [[nodiscard]] int follow() const {
    const std::filesystem::path folder = source_.paths.front();
    if (source_.paths.size() > 1 || folder == "-" || std::filesystem::is_regular_file(folder))
      throw Error("{}: --follow needs the folder that a job records into", folder.string());
    if (!holds_recording(folder))
      fmt::print(stderr, "collsight: waiting for a recording in {}\n", printable(folder.string()));
    const auto show = [this](const Trace& trace, const Diagnosis& diagnosis, bool changed) {
      if (!metrics_.empty()) write_file(metrics_, prometheus_text(diagnosis, trace));
      if (json_) {
        fmt::print("{}", json_line(diagnosis_json(diagnosis, "why")));
      } else if (!trace.running) {
        fmt::print("At {}, the job has ended.\n{}", show_time(diagnosis.duration), diagnosis_text(diagnosis));
        if (std::ranges::any_of(trace.ranks, &Rank::lost_beginning))
          fmt::print("Without --follow, why judges the whole run.\n");
      } else if (changed) {
        fmt::print("At {}:\n{}\n", show_time(diagnosis.duration), verdict_text(diagnosis));
      }
      std::fflush(stdout);
    };
    const Following following{folder, from_seconds(interval_s_), from_seconds(window_s_)};
    return follow_job(following, diagnosis_options(), show) ? kFinding : kNoFinding;
  }

  Source source_;
  std::filesystem::path metrics_;
  std::vector<std::string> tables_;
  bool json_ = false;
  bool suspect_hosts_ = false;
  bool follow_ = false;
  double interval_s_ = 2;
  double window_s_ = 120;
  std::optional<Nanos> hang_after_;
  Measurements table_;
};

const Listing kWhyListing{4, "why", "Say who lost the time and why, or where a hang stands", make<Why>};

}  // namespace
}  // namespace collsight::cli
