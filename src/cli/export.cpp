#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/shared_options.hpp"
#include "output/export/formats.hpp"
#include "output/text/history.hpp"
#include "output/text/notes.hpp"

namespace collsight::cli {
namespace {

class ExportCommand : public Command {
 public:
  void declare(Options& options) override {
    declare_paths(options, source_);
    declare_span(options, source_);
    declare_import_choices(options, source_.choices);
    options.text("--format", format_, "What to write (default: by the output's ending, else csv)")
        .one_of({"csv", "json", "perfetto", "sqlite"});
    options.text("--data", data_, "Which table (default: measurements, else trace; for sqlite, all)")
        .one_of({"measurements", "trace", "iterations", "members", "ranks", "settings", "steps", "sockets",
                 "gpu", "threads"});
    options.path("-o,--output", output_, "Write to this file instead of stdout").value_name("FILE");
  }

  int run() override {
    if (output_ == "-") output_.clear();
    const ExportFormat& format = export_format(format_, output_);
    require_fitting_options(format);
    source_.require_data();
    print_notes(source_);
    if (data_ == "measurements" && source_.chooses_run())
      throw Error("--run chooses among a recording's runs; leave it out, or use --data trace");

    const bool has_samples = source_.has_measurements() && !source_.chooses_run();
    const bool all = format.name == "sqlite" && data_.empty();
    if (data_.empty() && !all) {
      data_ = has_samples && format.name != "perfetto" ? "measurements" : "trace";
      if (data_ == "measurements" && source_.has_trace())
        fmt::print(stderr, "collsight: these are the measurements; --data trace gives the recording\n");
    }
    const bool with_samples = all ? has_samples : data_ == "measurements";
    const bool with_trace = !with_samples || (all && source_.has_trace());
    const Run run = with_trace ? source_.recorded_run() : Run{.recording = Trace()};
    const Trace& trace = run.recording.value();
    const Evidence measured = with_samples ? source_.measured_runs() : Evidence();
    for (const Note& warning : trace.warnings)
      fmt::print(stderr, "collsight: {}\n", printable(note_text(warning)));
    TraceWindows windows = one_window(trace);
    std::vector tables =
        export_tables(with_trace && !run.long_run ? &trace : nullptr,
                      measured.measurements ? &*measured.measurements : nullptr, measured.runs);
    if (const std::optional<LongRun>& long_run = run.long_run) {
      warn_of_deleted_events(*long_run);
      if (format.name == "perfetto") {
        windows = windows_of(*long_run->job, long_run->span);
      } else {
        std::ranges::move(window_tables(*long_run->job, long_run->span),
                          std::inserter(tables, tables.begin()));
      }
    }
    std::erase_if(tables, [&](const ExportTable& table) { return !all && table.kind != data_; });
    write_export(format, windows, tables, output_);
    return kNoFinding;
  }

 private:
  static void warn_of_deleted_events(const LongRun& run) {
    const TimeSpans gone =
        without(run.span.within({Nanos{}, run.job->outline().end()}), run.job->held_by_all());
    if (!gone.empty()) fmt::print(stderr, "collsight: {}\n", deleted_events_text(gone));
  }

  void require_fitting_options(const ExportFormat& format) const {
    if (format.name == "perfetto" && !data_.empty() && data_ != "trace")
      throw Error("Perfetto's format holds the whole trace; leave --data out");
    if (!output_.empty()) {
      source_.refuse_to_replace(output_);
      require_replaceable(output_, format.file);
    } else if (format.name == "sqlite") {
      throw Error("a database cannot go to stdout; add --output FILE");
    } else if (format.name == "perfetto" && ::isatty(STDOUT_FILENO) != 0) {
      throw Error("Perfetto's format is binary; add --output FILE");
    }
  }

  Source source_;
  std::string format_;
  std::string data_;
  std::filesystem::path output_;
};

const Listing kExportListing(11, "export",
                             "Write a recording or measurements as CSV, JSON, Perfetto or SQLite",
                             make<ExportCommand>);

}  // namespace
}  // namespace collsight::cli
