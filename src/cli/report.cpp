#include "output/html/report.hpp"

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/shared_options.hpp"
#include "model/file_kinds.hpp"

namespace collsight::cli {
namespace {

class ReportCommand : public Command {
 public:
  void declare(Options& options) override {
    declare_paths(options, source_);
    declare_span(options, source_);
    declare_import_choices(options, source_.choices);
    options.path("-o,--output", output_, "The file to write, or - for stdout").value_name("FILE");
    options.text("--title", title_, "The page's heading (default: the name of PATH)");
  }

  int run() override {
    if (output_ != "-") {
      source_.refuse_to_replace(output_);
      require_replaceable(output_, kPageFile);
    }
    const Run run = source_.take_run();
    const std::string page = html_report(title_.empty() ? default_title() : title_, run, diagnose(run));
    if (output_ == "-") {
      fmt::print("{}", page);
    } else {
      write_file(output_, page);
      fmt::print(stderr, "Wrote {}\n", printable(output_.string()));
    }
    return kNoFinding;
  }

 private:
  [[nodiscard]] std::string default_title() const {
    if (source_.paths.front() == "-") return "collsight";
    return "collsight: " + std::filesystem::weakly_canonical(source_.paths.front()).filename().string();
  }

  Source source_;
  std::filesystem::path output_ = "report.html";
  std::string title_;
};

const Listing kReportListing(10, "report", "Write a run as one HTML page that opens offline",
                             make<ReportCommand>);

}  // namespace
}  // namespace collsight::cli
