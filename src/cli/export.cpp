#include <cstdio>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/source.hpp"
#include "output/export_table.hpp"

namespace collsight::cli {
namespace {

class ExportCommand : public Command {
 public:
  void declare(Options& options) override {
    source_.declare(options);
    options.text("--format", format_, "How to write the rows").one_of({"csv", "json"});
    options
        .text("--data", data_, "Which of a run folder's two kinds (default: measurements; trace with --run)")
        .one_of({"measurements", "trace"});
    options.path("-o,--output", output_, "Write to this file instead of stdout").value_name("FILE");
  }

  int run() override {
    source_.require_data();
    if (data_ == "measurements" && source_.chooses_run()) {
      throw Error("--run chooses among a recording's runs; leave it out, or use --data trace");
    }
    if (data_ == "trace" || source_.chooses_run() || (data_.empty() && !source_.has_measurements())) {
      const Trace trace = source_.trace();
      for (const std::string& warning : trace.warnings)
        fmt::print(stderr, "collsight: {}\n", printable(warning));
      write(export_table(trace));
    } else {
      const Measurements measurements = source_.measurements();
      if (data_.empty() && source_.has_trace()) {
        fmt::print(stderr, "collsight: these are the measurements; --data trace gives the recording\n");
      }
      write(export_table(measurements));
    }
    return kNoFinding;
  }

 private:
  void write(const ExportTable& table) const {
    const auto write_rows = format_ == "csv" ? write_csv : write_json;
    if (output_.empty() || output_ == "-") {
      write_rows(table, [](std::string_view text) {
        if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size()) return;
        throw Error("cannot write the output: {}", last_system_error());
      });
      return;
    }
    source_.refuse_to_replace(output_);
    std::string whole;
    write_rows(table, [&whole](std::string_view text) { whole += text; });
    write_file(output_, whole);
  }

  Source source_;
  std::string format_ = "csv";
  std::string data_;
  std::filesystem::path output_;
};

const Listing kExportListing(11, "export", "Write a recording or measurements as CSV or JSON",
                             make<ExportCommand>);

}  // namespace
}  // namespace collsight::cli
