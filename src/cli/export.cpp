#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/draft.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/source.hpp"
#include "output/export/perfetto.hpp"
#include "output/text/notes.hpp"

namespace collsight::cli {
namespace {

class ExportCommand : public Command {
 public:
  void declare(Options& options) override {
    source_.declare(options);
    options.text("--format", format_, "What to write (default: by the output's ending, else csv)")
        .one_of({"csv", "json", "perfetto", "sqlite"});
    options.text("--data", data_, "Which table (default: measurements, else trace; for sqlite, all)")
        .one_of({"measurements", "trace", "ranks", "settings", "steps", "sockets", "gpu", "threads"});
    options.path("-o,--output", output_, "Write to this file instead of stdout").value_name("FILE");
  }

  int run() override {
    settle_format();
    source_.require_data();
    source_.print_notes();
    if (data_ == "measurements" && source_.chooses_run()) {
      throw Error("--run chooses among a recording's runs; leave it out, or use --data trace");
    }
    if (!to_stdout()) source_.refuse_to_replace(output_);
    if (format_ == "perfetto") {
      const Trace& whole = trace();
      deliver([&whole](const TextSink& sink) { write_perfetto(whole, sink); });
    } else if (format_ == "sqlite") {
      write_sqlite(data_.empty() ? all_tables() : std::vector{table()}, output_);
    } else {
      const ExportTable rows = table();
      deliver([&](const TextSink& sink) { (format_ == "csv" ? write_csv : write_json)(rows, sink); });
    }
    return kNoFinding;
  }

 private:
  [[nodiscard]] bool to_stdout() const { return output_.empty() || output_ == "-"; }

  void settle_format() {
    if (format_.empty()) {
      const std::map<std::string, std::string> by_ending{
          {".json", "json"},     {".pftrace", "perfetto"}, {".perfetto-trace", "perfetto"},
          {".sqlite", "sqlite"}, {".sqlite3", "sqlite"},   {".db", "sqlite"}};
      const auto found = by_ending.find(lowered(output_.extension().string()));
      format_ = found != by_ending.end() ? found->second : "csv";
    }
    if (format_ == "sqlite" && to_stdout()) throw Error("a database cannot go to stdout; add --output FILE");
    if (format_ != "perfetto") return;
    if (to_stdout() && ::isatty(STDOUT_FILENO) != 0)
      throw Error("Perfetto's format is binary; add --output FILE");
    if (!data_.empty() && data_ != "trace")
      throw Error("Perfetto's format holds the whole trace; leave --data out");
  }

  const Trace& trace() {
    trace_ = source_.trace();
    for (const Note& warning : trace_.warnings)
      fmt::print(stderr, "collsight: {}\n", printable(note_text(warning)));
    return trace_;
  }

  ExportTable measurements_table() {
    measurements_ = source_.measurements();
    return export_table(measurements_);
  }

  ExportTable table() {
    if (data_.empty() && source_.has_measurements() && !source_.chooses_run()) {
      if (source_.has_trace())
        fmt::print(stderr, "collsight: these are the measurements; --data trace gives the recording\n");
      return measurements_table();
    }
    if (data_ == "measurements") return measurements_table();
    if (data_.empty() || data_ == "trace") return export_table(trace());
    const std::vector<ExportTable> details = detail_tables(trace());
    return *std::ranges::find(details, data_, &ExportTable::kind);
  }

  std::vector<ExportTable> all_tables() {
    std::vector<ExportTable> tables;
    if (source_.has_trace()) {
      tables = detail_tables(trace());
      tables.insert(tables.begin(), export_table(trace_));
    }
    if (source_.has_measurements() && !source_.chooses_run()) tables.push_back(measurements_table());
    return tables;
  }

  void deliver(const std::function<void(const TextSink&)>& write) const {
    if (to_stdout()) {
      write([](std::string_view text) {
        if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size()) return;
        throw Error("cannot write the output: {}", last_system_error());
      });
      return;
    }
    Draft draft(output_);
    write([&draft](std::string_view text) { draft.append(text); });
    draft.publish();
  }

  Source source_;
  std::string format_;
  std::string data_;
  std::filesystem::path output_;
  Trace trace_;  ///< Tables refer to these two.
  Measurements measurements_;
};

const Listing kExportListing(11, "export",
                             "Write a recording or measurements as CSV, JSON, Perfetto or SQLite",
                             make<ExportCommand>);

}  // namespace
}  // namespace collsight::cli
