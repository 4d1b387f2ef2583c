#include <fmt/core.h>

#include <cstdio>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/bench_flags.hpp"
#include "cli/bench_tables.hpp"
#include "cli/placement_options.hpp"
#include "launch/interrupt.hpp"
#include "model/measurements_file.hpp"
#include "output/text/bench.hpp"
#include "output/text/check_progress.hpp"

namespace collsight::cli {
namespace {

constexpr Bytes kLongestCommandLine = Bytes{4} << 20U;

void print_at_once(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  if (std::fflush(stdout) != 0 && launch::interruption() == 0)
    throw Error("cannot write the output: {}", last_system_error());
}

/// Prints the series as they end, unless NCCL's choices are still to come.
measure::Listener listener_for(const measure::Benchmark& benchmark, bool streams, BenchPrinter& printer,
                               measure::Tally& tally, CheckProgress& progress, bool json) {
  // nccl-tests has NCCL's log among its rows.
  std::FILE* log = benchmark.flags.as_nccl_tests && !json ? stdout : stderr;
  measure::Listener listener{
      .printed = [log](std::string_view line) { std::fputs((std::string(line) + '\n').c_str(), log); }};
  if (streams) {
    listener.began = [&printer](const Measurements& measurements) {
      print_at_once(printer.begin(measurements));
    };
    listener.measured = [&](const Series& series) { print_at_once(printer.add(series, tally.add(series))); };
  } else {
    listener.progress = std::bind_front(&CheckProgress::show, &progress);
  }
  return listener;
}

/// All but the end.
std::string beginning_of(const Measurements& measurements, BenchPrinter& printer, measure::Tally& tally) {
  std::string text = measurements.locations.empty() ? "" : printer.begin(measurements);
  for (const Series& series : measurements.series) text += printer.add(series, tally.add(series));
  return text;
}

class BenchCommand final : public Command {
 public:
  void declare(Options& options) override {
    const auto collectives = [this](const std::string& text) {
      flags_.collectives = measure::parse_benchmarked(text);
    };
    options
        .parsed("collectives,--collectives", collectives,
                "Such as all_gather,broadcast, or all (default: all_reduce)")
        .value_name("LIST");
    declare_placement(options, flags_.wishes, 1);
    declare_sampling_flags(options, flags_);
    options.flag("--json", json_, "Print one JSON object");
    options.path("--output", output_, "Keep every sample in this file, for report, compare, tune and predict")
        .value_name("FILE");
    options.flag("--nccl-tests", flags_.as_nccl_tests,
                 "Use nccl-tests' table and defaults, as all_reduce_perf and the other links do");
    declare_nccl_tests_flags(options, flags_);
    options.path("-J,--output_file", nccl_tests_file_, "Write nccl-tests' JSON").value_name("FILE");
    tables_.declare(options);
    options.footer("Under mpirun, srun or torchrun, each process runs its ranks and the first prints.");
  }

  int run() override {
    if (tables_.wanted()) return tables_.run(flags_, json_, output_);
    if ((flags_.as_nccl_tests || !nccl_tests_file_.empty()) && flags_.collectives.size() != 1)
      throw Error("nccl-tests' table and JSON hold one collective; name just one");
    const measure::Benchmark benchmark = measure::plan_benchmark(flags_);
    const measure::Request& request = benchmark.request;
    if (request.placement.leads()) prepare_output(benchmark);

    const std::unique_ptr<BenchPrinter> printer = json_                  ? bench_json(benchmark)
                                                  : flags_.as_nccl_tests ? nccl_tests_table(benchmark)
                                                                         : bench_table(benchmark);
    const bool streams =
        !json_ && !(request.choices && request.placement.backend == launch::BackendKind::nccl);
    measure::Tally tally(benchmark);
    std::optional<measure::BenchResult> result;
    {
      CheckProgress progress;
      result = measure::run(request, listener_for(benchmark, streams, *printer, tally, progress, json_));
    }
    if (result) {
      if (!streams) print_at_once(beginning_of(result->measurements, *printer, tally));
      print_at_once(printer->end(tally, *result));
      write_files(benchmark, *result);
      if (!result->failure.empty()) fmt::print(stderr, "collsight: {}\n", printable(result->failure));
    }
    launch::honour_interruption();
    if (result && tally.series() == 0) return kFailed;
    return result && (tally.failed() || !result->failure.empty()) ? kFinding : kNoFinding;
  }

 private:
  void prepare_output(const measure::Benchmark& benchmark) {
    for (const std::string& note : benchmark.notes) fmt::print(stderr, "collsight: {}\n", note);
    std::error_code ignored;
    if (std::filesystem::is_directory(output_, ignored)) output_ /= kMeasurementsName;
    // As nccl-tests does, it leaves an earlier file alone.
    const std::string wanted = nccl_tests_file_;
    for (int number = 0; std::filesystem::exists(nccl_tests_file_, ignored); ++number)
      nccl_tests_file_ = fmt::format("{}.{}", wanted, number);
    for (const std::filesystem::path& file : {output_, nccl_tests_file_}) {
      // Better to learn now than after the run that a file cannot be written.
      if (file.empty() || std::filesystem::exists(file, ignored)) continue;
      write_file(file, "");
      std::filesystem::remove(file, ignored);
    }
    if (!wanted.empty())
      fmt::print(json_ ? stderr : stdout, "# Writing JSON output to {}\n",
                 printable(nccl_tests_file_.string()));
  }

  void write_files(const measure::Benchmark& benchmark, measure::BenchResult& result) const {
    if (!nccl_tests_file_.empty()) {
      const std::string command_line = read_file("/proc/self/cmdline", kLongestCommandLine);
      const std::vector<std::string_view> words = split(command_line, '\0');
      const std::unique_ptr<BenchPrinter> printer =
          nccl_tests_json(benchmark, {words.begin(), words.end() - 1});
      measure::Tally tally(benchmark);
      const std::string beginning = beginning_of(result.measurements, *printer, tally);
      write_file(nccl_tests_file_, beginning + printer->end(tally, result));
    }
    // A call with no elements does nothing, and so has a row only because nccl-tests gives it one.
    std::erase_if(result.measurements.series, [](const Series& series) { return series.size == 0; });
    if (!output_.empty() && !result.measurements.locations.empty())
      write_measurements(output_, result.measurements);
  }

  measure::Flags flags_{.collectives = {Collective::all_reduce}};
  std::filesystem::path output_;
  std::filesystem::path nccl_tests_file_;
  BenchTables tables_;
  bool json_ = false;
};

const Listing kBenchListing(2, "bench", "Benchmark collectives, with nccl-tests' flags", make<BenchCommand>);

}  // namespace
}  // namespace collsight::cli
