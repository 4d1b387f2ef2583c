// collsight's own table of a benchmark: a row for each series.
#include <fmt/core.h>

#include <set>

#include "base/text.hpp"
#include "output/text/bench.hpp"
#include "output/text/phrases.hpp"
#include "trace/trace.hpp"

namespace collsight {
namespace {

constexpr double kBenchTail = 0.95;
/// With fewer calls, the 95th percentile would be only the slowest.
constexpr std::size_t kFewestCallsForATail = 20;
constexpr std::size_t kWrongResultsListed = 5;

std::string setup_value(const Measurements& measurements, const std::string& key) {
  const auto found = measurements.setup.find(key);
  return found == measurements.setup.end() ? "" : printable(found->second);
}

std::string method_sentence(const measure::Benchmark& benchmark) {
  const bench::Method& method = benchmark.stage().method;
  constexpr std::array kWhose{"on rank 0", "as the mean over ranks", "on the fastest rank",
                              "on the slowest rank"};
  const bool on_gpu = benchmark.request.placement.backend == launch::BackendKind::nccl;
  const char* pace = method.graph_launches > 0                  ? "replayed"
                     : method.blocking == bench::Blocking::none ? "pipelined"
                                                                : "synchronised";
  const std::string what =
      benchmark.flags.timing == Timing::host ? fmt::format("batches of {} calls by the host's clock", pace)
      : benchmark.flags.timing == Timing::kernel
          ? fmt::format("the kernels of single {} calls", pace)
          : fmt::format("single {} calls by {}", pace, on_gpu ? "CUDA events" : "the host's clock");
  return fmt::format(
      "Times are of {}, {}.\n{}", what, kWhose.at(static_cast<std::size_t>(method.over_ranks)),
      method.precision > 0
          ? fmt::format(
                "Each series is sampled until its median is known to ±{:g}% (95% interval), or for {}.\n",
                method.precision * 100, show_time(method.series_time))
          : fmt::format("Each series has {}; add --precision to sample until the median is known.\n",
                        counted(static_cast<std::size_t>(method.iterations), "iteration")));
}

std::string series_title(const Series& series) {
  return fmt::format(
      "{} of {}{}{}", name(series.collective), name(series.type),
      series.reduction == Reduction::unknown ? "" : fmt::format(", {}", name(series.reduction)),
      series.root ? fmt::format(", root {}", *series.root) : "");
}

std::string us_cell(std::optional<double> us) {
  return us ? fmt::format("{:.{}f}", *us, *us < 1e3 ? 2 : *us < 1e5 ? 1 : 0) : "-";
}

std::string group_of(const measure::Benchmark& benchmark, const std::vector<int>& members) {
  return members.empty() ? ""
                         : std::to_string(benchmark.colours.at(static_cast<std::size_t>(members.front())));
}

constexpr std::array<int, 14> kBenchWidths{11, 11, 5, 5, 9, 7, 9, 7, 7, 5, 7, 9, 9, 8};
constexpr std::size_t kGroupColumn = 3, kCpuTimeColumn = 12, kDispatchColumn = 13;

/// The last cell is NCCL's choice.
std::string bench_line(const measure::Benchmark& benchmark,
                       const std::array<std::string, kBenchWidths.size() + 1>& cells) {
  std::string text;
  for (std::size_t column = 0; column < kBenchWidths.size(); ++column) {
    const bool unused = (column == kGroupColumn && benchmark.stage().groups.empty()) ||
                        (column == kCpuTimeColumn && benchmark.flags.cpu_time == 0) ||
                        (column == kDispatchColumn && !benchmark.flags.dispatch);
    if (!unused) text += fmt::format("{:>{}} ", cells.at(column), kBenchWidths.at(column));
  }
  if (benchmark.has_choices()) text += " " + cells.back();
  return text.substr(0, text.find_last_not_of(' ') + 1) + '\n';
}

std::string own_heading(const measure::BenchRun& run) {
  std::string text = ranks_text(run.measurements) + ".\n" + method_sentence(run.benchmark);
  for (const std::vector<int>& group : run.benchmark.stage().groups)
    text += fmt::format("Group {}: {}.\n", group_of(run.benchmark, group), show_ranks(group));
  return text;
}

std::string own_row(const measure::BenchRun& run, std::size_t at) {
  const Series& series = run.measurements.series[at];
  const measure::Figures& figures = run.figures[at];
  std::string text;
  if (at == 0 || series_title(series) != series_title(run.measurements.series[at - 1])) {
    text = fmt::format("\n{}\n", series_title(series));
    text +=
        bench_line(run.benchmark, {"size", "count", "place", "group", "median", "+/- ", "p95", "algbw",
                                   "busbw", "wrong", "samples", "slowest", "cputime", "dispatch", "choice"});
    text += bench_line(run.benchmark, {"B", "", "", "", "us", "", "us", "GB/s", "GB/s", "", "", "rank", "us",
                                       "us", "and channels"});
  }
  const bool has_tail = figures.single_calls_us.size() >= kFewestCallsForATail;
  const std::string channels = series.channels ? std::to_string(*series.channels) : "-";
  const std::string choice = fmt::format("{} {} {}", name(series.algorithm), name(series.protocol), channels);
  const double excess = std::ranges::max(series.rank_times_us) / median(series.rank_times_us) - 1;
  return text +
         bench_line(
             run.benchmark,
             {std::to_string(series.size), std::to_string(figures.count), series.in_place ? "in" : "out",
              group_of(run.benchmark, series.members), us_cell(figures.median_us),
              figures.precision
                  ? fmt::format("{:.1f}%{}", *figures.precision * 100, figures.imprecise ? "*" : " ")
                  : "- ",
              has_tail ? us_cell(quantile(figures.single_calls_us, kBenchTail)) : "-",
              fmt::format("{:.2f}", figures.algorithm_gbps), fmt::format("{:.2f}", figures.bus_gbps),
              series.wrong ? std::to_string(*series.wrong) : "-", std::to_string(series.times_us.size()),
              fmt::format("{} {:>+4.0f}%", figures.slowest_rank, excess * 100), us_cell(series.enqueue_us),
              us_cell(series.dispatch_us), series.algorithm == Algorithm::unknown ? "-" : choice});
}

std::string wrong_data_text(const measure::BenchRun& run) {
  std::string text = fmt::format("Wrong data in {}:\n", counted(run.wrong_results, "result"));
  std::size_t listed = 0;
  for (const Series& series : run.measurements.series) {
    for (const WrongResult& wrong : series.wrong_results) {
      if (++listed > kWrongResultsListed) return text + "  and more; --json lists them all\n";
      text += fmt::format("  rank {}: {} from index {} on{}, in {} at {} {}\n", wrong.rank,
                          counted(wrong.elements, "element"), wrong.first,
                          wrong.source ? fmt::format(", sent by rank {}", *wrong.source) : "",
                          series_title(series), show_bytes(series.size),
                          series.in_place ? "in place" : "out of place");
    }
  }
  return text;
}

std::string own_ending(const measure::BenchRun& run) {
  if (run.figures.empty()) return "";
  std::string text = "\n";
  if (run.imprecise > 0) {
    text += fmt::format("* {} of {} series did not reach the precision; raise --series-time.\n",
                        run.imprecise, run.figures.size());
  }
  text += "Mean bus bandwidth: " + show_gbps(run.mean_bus_gbps);
  if (run.too_slow()) text += fmt::format(", too far under NCCL_TESTS_MIN_BW={}", *run.benchmark.least_gbps);
  if (run.wrong_results > 0) return text + ".\n" + wrong_data_text(run);
  if (!run.whole()) return text + ".\nThe sweep did not finish, so these are not all its sizes.\n";
  return text + (run.benchmark.flags.checks > 0 ? ".\nAll checked results are right.\n"
                                                : ".\nResults were not checked.\n");
}

}  // namespace

const BenchTable kOwnTable{own_heading, own_row, own_ending};

std::string ranks_text(const Measurements& measurements) {
  std::set<std::string> hosts;
  for (const RankLocation& location : measurements.locations) hosts.insert(location.host);
  const std::string sharing = setup_value(measurements, "share_gpu");
  const std::string gpu = setup_value(measurements, "gpu");
  const std::string where =
      gpu.empty() ? fmt::format("the CPUs of {}{}, with no GPU", counted(hosts.size(), "host"),
                                measurements.setup.contains("launcher") ? "" : " over TCP loopback")
      : sharing.empty() || measurements.locations.size() == 1
          ? fmt::format("{}, on {}", gpu, counted(hosts.size(), "host"))
      : sharing == "direct" ? fmt::format("one {}, as threads that write into each other's memory", gpu)
      : sharing == "threads"
          ? fmt::format("one {}, as threads that talk over loopback sockets", gpu)
          : fmt::format("a shared {}, as processes: times are the driver's time slices", gpu);
  return fmt::format("{} of {} on {}", counted(measurements.locations.size(), "rank"),
                     setup_value(measurements, "library"), where);
}

}  // namespace collsight
