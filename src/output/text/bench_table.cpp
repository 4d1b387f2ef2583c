// collsight's own table of a benchmark: a row for each series.
#include <fmt/core.h>

#include <set>
#include <utility>

#include "base/text.hpp"
#include "output/text/bench.hpp"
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

class BenchTable final : public BenchPrinter {
 public:
  explicit BenchTable(const measure::Benchmark& benchmark) : benchmark_(benchmark) {}

  std::string begin(const Measurements& measurements) override {
    std::string text = ranks_text(measurements) + ".\n" + method_sentence(benchmark_);
    const std::vector<std::vector<int>>& groups = benchmark_.stage().groups;
    for (const std::vector<int>& group : groups)
      text += fmt::format("Group {}: {}.\n", colour_of(group), show_ranks(group));
    return text;
  }

  std::string add(const Series& series, const measure::Figures& figures) override {
    std::string text;
    if (const std::string title = series_title(series); std::exchange(title_, title) != title)
      text = heading();
    const bench::Method& method = benchmark_.stage().method;
    const bool imprecise = method.precision > 0 && figures.precision > method.precision;
    const bool has_tail = figures.single_calls_us.size() >= kFewestCallsForATail;
    const std::string choice = series.algorithm == Algorithm::unknown
                                   ? "-"
                                   : fmt::format("{} {} {}", name(series.algorithm), name(series.protocol),
                                                 series.channels ? std::to_string(*series.channels) : "-");
    for (const WrongResult& wrong : series.wrong_results) note_wrong(series, wrong);
    return text +
           line({std::to_string(series.size), std::to_string(figures.count), series.in_place ? "in" : "out",
                 series.members.empty() ? "" : std::to_string(colour_of(series.members)),
                 us_cell(figures.median_us),
                 figures.precision ? fmt::format("{:.1f}%{}", *figures.precision * 100, imprecise ? "*" : " ")
                                   : "- ",
                 us_cell(has_tail ? std::optional(quantile(figures.single_calls_us, kBenchTail))
                                  : std::nullopt),
                 fmt::format("{:.2f}", figures.algorithm_gbps), fmt::format("{:.2f}", figures.bus_gbps),
                 series.wrong ? std::to_string(*series.wrong) : "-", std::to_string(series.times_us.size()),
                 fmt::format("{} {:>+4.0f}%", figures.slowest_rank,
                             (figures.slowest_rank_us / median(series.rank_times_us) - 1) * 100),
                 us_cell(series.enqueue_us), us_cell(series.dispatch_us), choice});
  }

  std::string end(const measure::Tally& tally, const measure::BenchResult& /*result*/) override {
    if (tally.series() == 0) return "";
    std::string text = "\n";
    if (tally.imprecise() > 0) {
      text += fmt::format("* {} of {} series did not reach the precision; raise --series-time.\n",
                          tally.imprecise(), tally.series());
    }
    text += fmt::format(
        "Mean bus bandwidth: {:.3g} GB/s{}.\n", tally.mean_bus_gbps(),
        tally.too_slow() ? fmt::format(", too far under NCCL_TESTS_MIN_BW={}", *benchmark_.least_gbps) : "");
    if (tally.wrong_results() > 0)
      return text +
             fmt::format("Wrong data in {}:\n{}", counted(tally.wrong_results(), "result"), wrong_lines_);
    return text +
           (benchmark_.flags.checks > 0 ? "All checked results are right.\n" : "Results were not checked.\n");
  }

 private:
  static constexpr std::size_t kColumns = 15;
  using Cells = std::array<std::string, kColumns>;

  [[nodiscard]] int colour_of(const std::vector<int>& group) const {
    return benchmark_.colours.at(static_cast<std::size_t>(group.front()));
  }

  [[nodiscard]] std::string heading() const {
    return fmt::format("\n{}\n", title_) +
           line({"size", "count", "place", "group", "median", "+/- ", "p95", "algbw", "busbw", "wrong",
                 "samples", "slowest", "cputime", "dispatch", "choice"}) +
           line(
               {"B", "", "", "", "us", "", "us", "GB/s", "GB/s", "", "", "rank", "us", "us", "and channels"});
  }

  /// A column of no width is left out.
  [[nodiscard]] std::string line(const Cells& cells) const {
    const measure::Flags& flags = benchmark_.flags;
    const bool grouped = !benchmark_.stage().groups.empty();
    const std::array<int, kColumns - 1> widths{11,
                                               11,
                                               5,
                                               grouped ? 5 : 0,
                                               9,
                                               7,
                                               9,
                                               7,
                                               7,
                                               5,
                                               7,
                                               9,
                                               flags.cpu_time != 0 ? 9 : 0,
                                               flags.dispatch ? 8 : 0};
    std::string text;
    for (std::size_t column = 0; column < widths.size(); ++column) {
      if (widths.at(column) > 0) text += fmt::format("{:>{}} ", cells.at(column), widths.at(column));
    }
    if (benchmark_.request.choices && benchmark_.request.placement.backend == launch::BackendKind::nccl)
      text += " " + cells.back();
    return text.substr(0, text.find_last_not_of(' ') + 1) + '\n';
  }

  void note_wrong(const Series& series, const WrongResult& wrong) {
    if (++wrong_seen_ == kWrongResultsListed + 1) wrong_lines_ += "  and more; --json lists them all\n";
    if (wrong_seen_ > kWrongResultsListed) return;
    wrong_lines_ += fmt::format("  rank {}: {} from index {} on{}, in {} at {} {}\n", wrong.rank,
                                counted(wrong.elements, "element"), wrong.first,
                                wrong.source ? fmt::format(", sent by rank {}", *wrong.source) : "", title_,
                                show_bytes(series.size), series.in_place ? "in place" : "out of place");
  }

  const measure::Benchmark& benchmark_;
  std::string title_;
  std::size_t wrong_seen_ = 0;
  std::string wrong_lines_;
};

}  // namespace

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
      : sharing == "threads"
          ? fmt::format("one {}, as threads that talk over loopback sockets", gpu)
          : fmt::format("a shared {}, as processes: times are the driver's time slices", gpu);
  return fmt::format("{} of {} on {}", counted(measurements.locations.size(), "rank"),
                     setup_value(measurements, "library"), where);
}

std::unique_ptr<BenchPrinter> bench_table(const measure::Benchmark& benchmark) {
  return std::make_unique<BenchTable>(benchmark);
}

}  // namespace collsight
