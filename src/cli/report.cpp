#include "output/html/report.hpp"

#include <fmt/core.h>

#include "analysis/diagnose/evidence.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/own_diagnosis.hpp"
#include "cli/saved_verdict.hpp"
#include "model/file_kinds.hpp"
#include "workflows/check/pairwise.hpp"

namespace collsight::cli {
namespace {

class ReportCommand : public Command {
 public:
  void declare(Options& options) override {
    source_.declare(options);
    options.path("-o,--output", output_, "The file to write, or - for stdout").value_name("FILE");
    options.text("--title", title_, "The page's heading (default: the name of PATH)");
  }

  int run() override {
    source_.require_data();
    if (output_ != "-") {
      source_.refuse_to_replace(output_);
      require_replaceable(output_, kPageFile);
    }
    Report report{.title = title_.empty() ? default_title() : title_};
    Trace trace;
    Diagnosis diagnosis;
    Measurements measurements;
    if (source_.has_measurements()) {
      measurements = source_.measurements();
      report.measurements = &measurements;
    }
    if (source_.is_imported()) {
      const Evidence& evidence = source_.evidence();
      diagnosis = diagnose(evidence);
      // Dumps have too few times to draw.
      if (evidence.trace && evidence.trace_format != kFlightFormat) report.trace = &*evidence.trace;
    } else {
      if (source_.has_trace()) report.trace = &(trace = source_.trace());
      diagnosis = diagnose_own(source_, report.trace);
      if (const auto verdict = verdict_of_check(source_)) restore_verdict(*verdict, diagnosis);
    }
    const std::optional<check::PairVerdict> pairs =
        source_.chooses_run() ? std::nullopt : check::read_pairs({source_.path()}, measurements);
    if (pairs) report.pairs = &*pairs;
    report.diagnosis = &diagnosis;
    if (output_ == "-") {
      fmt::print("{}", html_report(report));
    } else {
      write_file(output_, html_report(report));
      fmt::print(stderr, "Wrote {}\n", printable(output_.string()));
    }
    return kNoFinding;
  }

 private:
  [[nodiscard]] std::string default_title() const {
    if (source_.path() == "-") return "collsight";
    return "collsight: " + std::filesystem::weakly_canonical(source_.path()).filename().string();
  }

  Source source_;
  std::filesystem::path output_ = "report.html";
  std::string title_;
};

const Listing kReportListing(10, "report", "Write a run as one HTML page that opens offline",
                             make<ReportCommand>);

}  // namespace
}  // namespace collsight::cli
