#include <fmt/core.h>

#include <cstdio>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "cli/bench_flags.hpp"
#include "cli/bench_tables.hpp"
#include "cli/shared_options.hpp"
#include "launch/interrupt.hpp"
#include "output/json/commands.hpp"
#include "output/text/bench.hpp"
#include "output/text/check_progress.hpp"
#include "output/text/findings.hpp"

namespace collsight::cli {
namespace {

constexpr Bytes kLongestCommandLine = Bytes{4} << 20U;

class BenchCommand final : public Command {
 public:
  void declare(Options& options) override {
    options
        .value("collectives,--collectives", flags_.collectives, measure::parse_benchmarked,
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
    if (benchmark.request.placement.leads()) prepare_output(benchmark);
    const std::optional<measure::BenchRun> run = measured(benchmark);
    if (run) publish(*run);
    launch::honour_interruption();
    if (run && run->figures.empty()) return kFailed;
    return run && run->failed() ? kFinding : kNoFinding;
  }

 private:
  [[nodiscard]] const BenchTable& table() const { return flags_.as_nccl_tests ? kNcclTestsTable : kOwnTable; }

  void prepare_output(const measure::Benchmark& benchmark) {
    print_notes(benchmark.notes);
    if (!output_.empty()) output_ = measure::samples_file(output_);
    if (nccl_tests_file_.empty()) return;
    // As nccl-tests does, it leaves an earlier file alone, and takes any ending.
    nccl_tests_file_ = unused_name(nccl_tests_file_);
    require_writable(nccl_tests_file_);
    fmt::print(json_ ? stderr : stdout, "# Writing JSON output to {}\n",
               printable(nccl_tests_file_.string()));
  }

  /// Prints the series as they end, unless NCCL's choices are still to come.
  std::optional<measure::BenchRun> measured(const measure::Benchmark& benchmark) {
    // nccl-tests has NCCL's log among its rows.
    std::FILE* log = flags_.as_nccl_tests && !json_ ? stdout : stderr;
    measure::Listener listener{
        .printed = [log](std::string_view line) { std::fputs((std::string(line) + '\n').c_str(), log); }};
    if (!json_ && !benchmark.has_choices())
      return run_benchmark(benchmark, listener, std::bind_front(&BenchCommand::print_new_rows, this));
    CheckProgress progress;
    listener.progress = std::bind_front(&CheckProgress::show, &progress);
    return run_benchmark(benchmark, listener, {});
  }

  void print_new_rows(const measure::BenchRun& run) {
    if (!run.measurements.locations.empty() && !std::exchange(headed_, true)) print_now(table().heading(run));
    while (rows_ < run.figures.size()) print_now(table().row(run, rows_++));
  }

  void publish(const measure::BenchRun& run) {
    if (!json_) print_new_rows(run);
    print_now(json_ ? bench_json(run) : table().ending(run));
    if (!output_.empty()) measure::keep_samples(output_, run.measurements);
    if (!nccl_tests_file_.empty()) {
      const std::string command_line = read_file("/proc/self/cmdline", kLongestCommandLine);
      std::vector<std::string_view> words = split(command_line, '\0');
      words.pop_back();
      // Another run may have taken the name meanwhile.
      write_file(unused_name(nccl_tests_file_), nccl_tests_json(run, words));
    }
    if (run.failure) fmt::print(stderr, "collsight: {}\n", printable(failure_text(*run.failure)));
  }

  measure::Flags flags_{.collectives = {Collective::all_reduce}};
  std::filesystem::path output_;
  std::filesystem::path nccl_tests_file_;
  BenchTables tables_;
  bool json_ = false;
  bool headed_ = false;
  std::size_t rows_ = 0;  ///< That have been printed.
};

const Listing kBenchListing(2, "bench", "Benchmark collectives, with nccl-tests' flags", make<BenchCommand>);

}  // namespace
}  // namespace collsight::cli
