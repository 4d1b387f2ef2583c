// Holds `collsight bench` against a bare loop with nccl-tests' method, on MPI or on NCCL ranks as threads.
//
// Usage: bench-agreement times|wall RANKS SECONDS LARGEST [broadcast]
//   times: the ratio of their times at each size, in runs that take turns for SECONDS
//   wall:  a sweep to ±2% with at most SECONDS for a size, and then the bare loop for twice as long
#include <cmath>
#include <sstream>
#include <thread>

#include "bare_loop.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/stats/ratio.hpp"
#include "base/stats/spread.hpp"
#include "base/text.hpp"
#include "launch/interrupt.hpp"
#include "launch/job.hpp"
#include "worker/stopping.hpp"
#include "worker/worker.hpp"
#include "workflows/bench/flags.hpp"

namespace collsight::benchmark {
namespace {

using Samples = std::vector<std::vector<double>>;

/// Many short runs see more of a machine's moods than a few long ones.
constexpr double kShortSeriesSeconds = 0.03;
constexpr int kBareBatches = 9;
constexpr std::chrono::minutes kLongestBareRun{5};

double seconds_since(std::chrono::steady_clock::time_point began) {
  return to_seconds(std::chrono::steady_clock::now() - began);
}

/// --bare FILE COLLECTIVE BATCHES SIZE...
void serve_bare(std::span<const std::string> arguments) {
  BareLoop loop{.collective = from_name<Collective>(arguments[2]).value_or(Collective::all_reduce),
                .iterations = bench::kUsualIterations,
                .batches = std::stoi(arguments[3])};
  std::ranges::transform(arguments.subspan(4), std::back_inserter(loop.sizes), parse_bytes);
  const std::optional<int> threads = to_number<int>(launch::variable("COLLSIGHT_THREAD_RANKS"));
  std::string text;
  for (const std::vector<double>& times : threads ? run_on_nccl_threads(loop, *threads) : run_on_mpi(loop)) {
    for (const double time : times) text += fmt::format("{} ", time);
  }
  if (!text.empty()) write_file(arguments[1], text);
}

Samples run_bare(const measure::Benchmark& benchmark, int batches) {
  const bench::SweepSpec& stage = benchmark.stage();
  const TemporaryFolder folder;
  launch::Work work{.program = std::filesystem::read_symlink("/proc/self/exe"),
                    .arguments = {"--bare", folder.path() / "times",
                                  std::string(name(stage.collectives.front())), std::to_string(batches)},
                    .variables = benchmark.request.variables,
                    .logs = folder.path(),
                    .socket_probe = false};
  work.variables["NCCL_PROFILER_PLUGIN"] = std::nullopt;
  for (const Bytes size : stage.sizes) work.arguments.push_back(std::to_string(size));
  launch::Job job(benchmark.request.placement, work);
  const auto began = std::chrono::steady_clock::now();
  while (!job.ended() && launch::interruption() == 0 && seconds_since(began) < to_seconds(kLongestBareRun))
    std::this_thread::sleep_for(std::chrono::milliseconds{25});
  if (!job.ended() || !job.failures().empty())
    throw Error("the bare loop failed:\n{}", read_file(job.log_of(0), 1U << 20U));
  std::istringstream text(read_file(folder.path() / "times", 1U << 30U));
  Samples samples(stage.sizes.size(), std::vector<double>(static_cast<std::size_t>(batches)));
  for (std::vector<double>& times : samples) {
    for (double& time : times) text >> time;
  }
  return samples;
}

std::vector<Series> run_ours(const measure::Benchmark& benchmark) {
  const measure::BenchResult result = measure::run(benchmark.request).value();
  if (result.failure || result.interrupted) throw Error("the sweep ended early");
  return result.measurements.series;
}

std::string ratio_text(const Ratio& ratio) {
  const Interval interval = ratio.interval.value_or(Interval{ratio.value, ratio.value});
  return fmt::format("{:.3f} ({:.3f} to {:.3f})", ratio.value, interval.low, interval.high);
}

void compare_times(const measure::Benchmark& benchmark, double seconds) {
  const auto began = std::chrono::steady_clock::now();
  const std::vector<Bytes>& sizes = benchmark.stage().sizes;
  // Ours, the bare loop, and the bare loop again; by size and round.
  std::array<Samples, 3> medians{Samples(sizes.size()), Samples(sizes.size()), Samples(sizes.size())};
  for (std::size_t turn = 0; turn % medians.size() != 0 || seconds_since(began) < seconds; ++turn) {
    const std::size_t runner = (turn + turn / medians.size()) % medians.size();
    Samples samples = runner == 0 ? Samples{} : run_bare(benchmark, kBareBatches);
    for (const Series& series : runner == 0 ? run_ours(benchmark) : std::vector<Series>{})
      samples.push_back(series.times_us);
    for (std::size_t at = 0; at < sizes.size(); ++at)
      medians.at(runner)[at].push_back(median(samples.at(at)));
  }
  fmt::print("{} runs of each\n", medians.front().front().size());
  fmt::print("{:>9} {:>10}  {:<24} {:<24} {}\n", "size", "bare, us", "collsight / bare", "bare again / bare",
             "our runs differ by");
  for (std::size_t at = 0; at < sizes.size(); ++at) {
    const auto& [ours, bare, again] = medians;
    fmt::print("{:>9} {:10.1f}  {:<24} {:<24} {:.1f}%\n", show_bytes(sizes[at]), median(bare[at]),
               ratio_text(paired_ratio(ours[at], bare[at])), ratio_text(paired_ratio(again[at], bare[at])),
               (quantile(ours[at], 0.75) - quantile(ours[at], 0.25)) / median(ours[at]) * 100);
  }
}

void show_precision(const std::string& runner, double seconds, const Samples& samples, double wanted) {
  std::vector<double> reached;
  for (const std::vector<double>& times : samples)
    reached.push_back(bench::precision_of(times).value_or(1) * 100);
  fmt::print("{:<24} {:5.1f} s: {} of {} sizes within {}%; the median size {:.1f}%, the worst {:.1f}%\n",
             runner, seconds,
             std::ranges::count_if(reached, [wanted](double one) { return one <= wanted * 100; }),
             reached.size(), wanted * 100, median(reached), std::ranges::max(reached));
}

void compare_wall_time(const measure::Benchmark& benchmark) {
  const double wanted = benchmark.stage().method.precision;
  auto began = std::chrono::steady_clock::now();
  const std::vector<Series> ours = run_ours(benchmark);
  const double own_s = seconds_since(began);
  Samples samples;
  double round_s = 0;
  for (const Series& series : ours) {
    samples.push_back(series.times_us);
    round_s += mean(series.times_us) * bench::kUsualIterations / 1e6;
  }
  show_precision("collsight", own_s, samples, wanted);

  const int batches = static_cast<int>(std::ceil(2 * own_s / round_s));
  began = std::chrono::steady_clock::now();
  samples = run_bare(benchmark, batches);
  show_precision(fmt::format("bare, {} iterations", batches * bench::kUsualIterations), seconds_since(began),
                 samples, wanted);
}

void compare(std::span<const std::string> arguments) {
  if (arguments.size() < 4)
    throw Error("usage: bench-agreement times|wall RANKS SECONDS LARGEST [broadcast]");
  const bool times = arguments[0] == "times";
  measure::Flags flags{.wishes = {.ranks = std::stoi(arguments[1])},
                       .collectives = {arguments.size() > 4 ? Collective::broadcast : Collective::all_reduce},
                       .smallest = 8,
                       .largest = parse_bytes(arguments[3]),
                       .factor = times ? 8 : 2};
  const double seconds = std::stod(arguments[2]);
  flags.series_time_s = times ? kShortSeriesSeconds : seconds;
  measure::Benchmark benchmark = measure::plan_benchmark(flags);
  const launch::Placement& placement = benchmark.request.placement;
  if (placement.backend == launch::BackendKind::nccl && placement.sharing != launch::Sharing::threads)
    throw Error("the bare loop runs on one GPU; show only one with CUDA_VISIBLE_DEVICES");
  benchmark.request.plan.stages.front().in_place = false;
  if (times) return compare_times(benchmark, seconds);
  compare_wall_time(benchmark);
}

}  // namespace
}  // namespace collsight::benchmark

int main(int argc, char** argv) {
  using namespace collsight;
  return bench::worker_main(argc, argv, [](std::span<const std::string> arguments) {
    const bool is_worker = arguments.size() > 4 && arguments[0] == "--bare";
    (is_worker ? benchmark::serve_bare : benchmark::compare)(arguments);
  });
}
