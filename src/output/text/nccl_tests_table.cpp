// nccl-tests' table, column for column, for the scripts that read it.
#include <fmt/core.h>

#include "base/text.hpp"
#include "output/text/bench.hpp"
#include "output/text/nccl_tests_rows.hpp"

namespace collsight {
namespace {

/// With as many decimals as fit, up to two, or else with an exponent.
std::string fitted_number(double value, std::size_t width) {
  for (int decimals = 2; decimals >= 0; --decimals) {
    std::string text = fmt::format("{:.{}f}", value, decimals);
    if (text.size() <= width) return text;
  }
  return fmt::format("{:.{}e}", value, width > 6 ? 1 : 0);
}

class NcclTestsTable final : public BenchPrinter {
 public:
  explicit NcclTestsTable(const measure::Benchmark& benchmark)
      : benchmark_(benchmark), flags_(benchmark.flags), rows_(benchmark) {}

  std::string begin(const Measurements& measurements) override {
    std::string text =
        fmt::format("# collsight {}, in place of nccl-tests: {}\n# Collective test starting: {}\n",
                    COLLSIGHT_VERSION, ranks_text(measurements), program());
    text += settings() + "#\n# Using devices\n";
    for (std::size_t rank = 0; rank < measurements.locations.size(); ++rank) {
      const RankLocation& location = measurements.locations[rank];
      text += fmt::format("#  Rank {:2} Group {:2} Pid {:6} on {:>10} device {:2} [{}] {}\n", rank,
                          benchmark_.colours.at(rank), location.pid, printable(location.host),
                          location.device.value_or(0), nccl_tests_address(location),
                          location.gpu.empty() ? "CPU" : printable(location.gpu));
    }
    return text + "#\n" + column_titles();
  }

  std::string add(const Series& series, const measure::Figures& figures) override {
    const std::optional<NcclTestsRow> row = rows_.add(series, figures);
    if (!row) return "";
    std::string text = fmt::format("{:12}  {:12}  {:>8}  {:>6}  {:6}", row->size, row->count, row->type,
                                   row->reduction, row->root);
    for (const NcclTestsHalf& half : row->halves) {
      const NcclTestsIterations& single = half.iterations;
      text += half_cells({fitted_number(half.time_us, 7), fitted_number(half.algorithm_gbps, 6),
                          fitted_number(half.bus_gbps, 6)},
                         half.wrong ? fmt::format("{:6g}", static_cast<double>(*half.wrong)) : "  N/A");
      if (flags_.per_iteration == 0) continue;
      for (const double value : {single.percentile_us(0), single.percentile_us(100), single.percentile_us(99),
                                 single.variation_percent()})
        text += fmt::format("  {:>7}", fitted_number(value, 7));
    }
    return text + (flags_.timestamps != 0 ? "  " + nccl_tests_time() : "") + '\n';
  }

  std::string end(const measure::Tally& tally, const measure::BenchResult& result) override {
    // A script must not take a run that was cut short for one that passed.
    if (!result.failure.empty() || result.interrupted) return "";
    return fmt::format(
        "# Out of bounds values : {} {}\n# Avg bus bandwidth    : {:g} {}\n#\n# Collective test concluded: "
        "{}\n#\n\n",
        tally.wrong_results(), tally.wrong_results() > 0 ? "FAILED" : "OK", tally.mean_bus_gbps(),
        !benchmark_.least_gbps ? ""
        : tally.too_slow()     ? "FAILED"
                               : "OK",
        program());
  }

 private:
  [[nodiscard]] std::string program() const {
    return measure::program_of(benchmark_.stage().collectives.front());
  }

  static std::string half_cells(const std::array<std::string, 3>& figures, const std::string& wrong) {
    return fmt::format("  {:>7}  {:>6}  {:>6}  {}", figures[0], figures[1], figures[2], wrong);
  }

  [[nodiscard]] std::string settings() const {
    constexpr std::array kBlocking{"wait and barrier after each inner iteration (-m)",
                                   "wait after each inner iteration (-m), no barrier",
                                   "wait and barrier after each outer iteration (-n); time excludes barrier"};
    const bool multiplies = flags_.factor > 1;
    std::string text = fmt::format(
        "# nThread {} nGpus {} minBytes {} maxBytes {} step: {}({}) warmup iters: {} iters: {} agg iters: {} "
        "validation: {} graph: {} unalign: {}\n",
        flags_.threads.value_or(1), flags_.gpus.value_or(1), flags_.smallest, flags_.largest,
        multiplies ? static_cast<Bytes>(flags_.factor) : flags_.step, multiplies ? "factor" : "bytes",
        flags_.warm_ups, flags_.iterations.value_or(bench::kUsualIterations), flags_.grouped, flags_.checks,
        flags_.graph_launches, flags_.unalign);
    if (flags_.blocking > 0)
      text += fmt::format("# Blocking Enabled: {} \n",
                          kBlocking.at(static_cast<std::size_t>(flags_.blocking - 1)));
    if (flags_.precision)
      text += fmt::format("# Times are medians, sampled to within {:g}%\n", *flags_.precision * 100);
    return text;
  }

  [[nodiscard]] std::string column_titles() const {
    const bool single = flags_.per_iteration != 0;
    const auto lead = [](const char* size, const char* count, const char* type, const char* reduction,
                         const char* root) {
      return fmt::format("# {:>10}  {:>12}  {:>8}  {:>6}  {:>6}", size, count, type, reduction, root);
    };
    const std::string names =
        half_cells({flags_.cpu_time != 0 ? "cputime" : "time", "algbw", "busbw"}, "#wrong") +
        (single ? "    i_min    i_max    i_p99    i_cv%" : "");
    const std::string units = half_cells({"(us)", "(GB/s)", "(GB/s)"}, "      ") +
                              (single ? "     (us)     (us)     (us)      (%)" : "");
    const int stamp = flags_.timestamps != 0 ? 19 : 0;
    return lead("", "", "", "", "") +
           (single ? fmt::format("{:>44}{:>58}\n", "out-of-place (+ per-iteration)",
                                 "in-place (+ per-iteration)")
                   : fmt::format("{:>23}{:>31}{:10}\n", "out-of-place", "in-place", "")) +
           lead("size", "count", "type", "redop", "root") + names + names +
           fmt::format(" {:>{}}\n", stamp > 0 ? "timestamp" : "", stamp) +
           lead("(B)", "(elements)", "", "", "") + units + units +
           fmt::format(" {:>{}}\n", stamp > 0 ? "%Y-%m-%d %H:%M:%S" : "", stamp);
  }

  const measure::Benchmark& benchmark_;
  const measure::Flags& flags_;
  NcclTestsRows rows_;
};

}  // namespace

std::unique_ptr<BenchPrinter> nccl_tests_table(const measure::Benchmark& benchmark) {
  return std::make_unique<NcclTestsTable>(benchmark);
}

}  // namespace collsight
