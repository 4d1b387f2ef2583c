#include "analysis/tune/ranges.hpp"
#include "analysis/tune/rule_block.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/source_options.hpp"
#include "cli/tune_live.hpp"
#include "output/html/tuning.hpp"
#include "output/json/tuning.hpp"
#include "output/text/check.hpp"
#include "output/text/import_notes.hpp"
#include "probes/tuner/entry.hpp"

namespace collsight::cli {
namespace {

class TuneCommand final : public Command {
 public:
  void declare(Options& options) override {
    const auto ranges = [this](const std::string& text) { ranges_ = tune::parse_ranges(text); };
    const Option files =
        options
            .list("FILE", files_, "Tables as for NVIDIA's optimize_config.py, measurements, or - for stdin")
            .value_name("");
    options.path("-o,--output", output_, "The rules file; its other lines stay (default: nccl_tuner.conf)")
        .value_name("FILE");
    options.flag("--dry-run", dry_run_, "Print the rules, and write no rules file");
    options.flag("--no-header", no_header_, "Put no comment above the rules");
    options.path("--report", report_, "Write a page with the candidates' curves").value_name("FILE");
    options.flag("--json", json_, "Print one JSON object");
    const std::array for_files{
        files,
        options.text("-m,--metric", metric_, "What to optimise").one_of({"latency_us", "bandwidth_gbps"}),
        options.text("--strategy", strategy_, "Wins beyond the noise, or the best single rows")
            .one_of({"robust", "best"}),
        options.parsed("--size-ranges", ranges, "Such as 0-1024,1025-64K (default: a range around each size)")
            .value_name("LIST"),
        options.flag("--no-auto-ranges", fixed_ranges_, "Ranges that end at 1K, 64K, 1M, 16M and 4G")};
    live_.declare(options, for_files);
    options.footer(
        "Under mpirun, srun or torchrun, each process of --live or --verify runs one rank and rank 0 "
        "prints.");
  }

  int run() override {
    if (output_.empty() && live_.rules_file().empty()) output_ = "nccl_tuner.conf";
    if (live_.wanted()) return tune_live();
    if (files_.empty())
      throw Error("give a FILE to make rules from, or --live, or --verify RULES; see collsight tune --help");
    live_.require_unused();
    return tune_files();
  }

 private:
  int tune_files() {
    Source source;
    source.paths = files_;
    if (!dry_run_) source.refuse_to_replace(output_);
    source.refuse_to_replace(report_);
    require_usable_outputs();
    tune::Sweep sweep{metric_ == "latency_us" ? tune::Metric::latency_us : tune::Metric::bandwidth_gbps};
    for (const std::string& path : files_) {
      if (tune::add_table_file(sweep, path)) continue;
      const Source file(path);
      tune::add_measurements(sweep, file.measurements(), path, note_texts(file.evidence().notes));
    }
    if (!sweep.has_candidate()) throw Error("{}", no_candidate_text(sweep, files_));
    if (ranges_.empty() && fixed_ranges_) ranges_ = tune::fixed_ranges();
    tune::Tuning tuning = tune::choose_rules(sweep, ranges_, strategy_ == "robust");
    TuningView view{tuning, &sweep, strategy_};
    write_rules(tuning, view);
    if (!report_.empty()) write_file(view.report = report_, tuning_page(view, sweep, nullptr));
    print(view);
    return kNoFinding;
  }

  int tune_live() {
    const bool verifies = !live_.rules_file().empty();
    require_usable_outputs();
    std::optional<search::LiveResult> run = live_.run();
    if (!run) return kNoFinding;
    tune::Tuning& tuning = run->tuning;
    const bool fails = tuning.fails(verifies);
    const bool none_tried = verifies && !fails && tuning.count(tune::Standing::holds) == 0;
    if (none_tried) output_.clear();
    TuningView view{.tuning = tuning,
                    .ranks = placement_text(run->placement),
                    .took = run->took,
                    .verification = verifies};
    if (verifies && !fails) view.rules_file = absolute(live_.rules_file());
    write_rules(tuning, view);
    tune::Sweep sweep;
    tune::add_measurements(sweep, run->measurements, run->folder);
    view.report = report_.empty() ? run->folder / "report.html" : report_;
    write_file(view.report, tuning_page(view, sweep, &run->measurements));
    write_file(run->folder / "tuning.json", tuning_json(view));
    print(view);
    if (none_tried) throw Error("no rule could be tried on these ranks");
    return fails ? kFinding : kNoFinding;
  }

  /// Before minutes of search, rather than after.
  void require_usable_outputs() const {
    std::error_code absent;
    const auto same = [&absent](const std::filesystem::path& one, const std::filesystem::path& other) {
      return !one.empty() && !other.empty() &&
             weakly_canonical(absolute(one), absent) == weakly_canonical(absolute(other), absent);
    };
    if (same(report_, live_.rules_file()) || same(report_, output_))
      throw Error("{}: is the rules file; give --report another name", report_.string());
    if (output_.empty() || dry_run_) return;
    if (equivalent(output_, live_.rules_file(), absent))
      throw Error("{}: is the file to verify; give --output another name", output_.string());
    tune::require_writable(output_);
  }

  /// Writes the rules that stand, where there is a file for them.
  void write_rules(tune::Tuning& tuning, TuningView& view) const {
    view.plugin = installed_path(std::string("lib/") + tuner::kPluginFile);
    std::vector<tune::TuningNote> flaws;
    if (dry_run_ && !view.verification) {
      flaws = tune::find_flaws(rules::parse_rules(rules::show_rules(tuning.standing_rules())), "stdout");
    } else if (!output_.empty() && !dry_run_) {
      flaws = tune::write_block(output_, tuning.standing_rules(),
                                no_header_ ? std::vector<std::string>() : rule_file_remarks(view));
      view.rules_file = absolute(output_);
    }
    tuning.coded_notes.insert(tuning.coded_notes.end(), flaws.begin(), flaws.end());
  }

  void print(const TuningView& view) const {
    if (json_ || dry_run_)
      fmt::print("{}", json_ ? tuning_json(view) : rules::show_rules(view.tuning.standing_rules()));
    if (!json_) fmt::print(dry_run_ ? stderr : stdout, "{}", tuning_text(view));
    std::fflush(stdout);
    for (const std::string& note : tuning_notes(view.tuning))
      fmt::print(stderr, "collsight: {}\n", printable(note));
  }

  std::vector<std::string> files_;
  std::filesystem::path output_;
  std::filesystem::path report_;
  std::string metric_ = "latency_us";
  std::string strategy_ = "robust";
  std::vector<rules::Range> ranges_;
  bool fixed_ranges_ = false;
  bool dry_run_ = false;
  bool no_header_ = false;
  bool json_ = false;
  LiveTuning live_;
};

const Listing kTuneListing(6, "tune", "Make tuner rules from files or a live search, and prove their gain",
                           make<TuneCommand>);

}  // namespace
}  // namespace collsight::cli
