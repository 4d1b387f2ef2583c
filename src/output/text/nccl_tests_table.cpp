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

std::string half_cells(const std::array<std::string, 3>& figures, const std::string& wrong) {
  return fmt::format("  {:>7}  {:>6}  {:>6}  {}", figures[0], figures[1], figures[2], wrong);
}

std::string nccl_tests_settings(const measure::Flags& flags) {
  constexpr std::array kBlocking{"wait and barrier after each inner iteration (-m)",
                                 "wait after each inner iteration (-m), no barrier",
                                 "wait and barrier after each outer iteration (-n); time excludes barrier"};
  const bool multiplies = flags.factor > 1;
  std::string text = fmt::format(
      "# nThread {} nGpus {} minBytes {} maxBytes {} step: {}({}) warmup iters: {} iters: {} agg iters: {} "
      "validation: {} graph: {} unalign: {}\n",
      flags.threads.value_or(1), flags.gpus.value_or(1), flags.smallest, flags.largest,
      multiplies ? static_cast<Bytes>(flags.factor) : flags.step, multiplies ? "factor" : "bytes",
      flags.warm_ups, flags.iterations.value_or(bench::kUsualIterations), flags.grouped, flags.checks,
      flags.graph_launches, flags.unalign);
  if (flags.blocking > 0)
    text +=
        fmt::format("# Blocking Enabled: {} \n", kBlocking.at(static_cast<std::size_t>(flags.blocking - 1)));
  if (flags.precision)
    text += fmt::format("# Times are medians, sampled to within {:g}%\n", *flags.precision * 100);
  return text;
}

std::string nccl_tests_titles(const measure::Flags& flags) {
  const bool single = flags.per_iteration != 0;
  const auto lead = [](const char* size, const char* count, const char* type, const char* reduction,
                       const char* root) {
    return fmt::format("# {:>10}  {:>12}  {:>8}  {:>6}  {:>6}", size, count, type, reduction, root);
  };
  const std::string names =
      half_cells({flags.cpu_time != 0 ? "cputime" : "time", "algbw", "busbw"}, "#wrong") +
      (single ? "    i_min    i_max    i_p99    i_cv%" : "");
  const std::string units = half_cells({"(us)", "(GB/s)", "(GB/s)"}, "      ") +
                            (single ? "     (us)     (us)     (us)      (%)" : "");
  const int stamp = flags.timestamps != 0 ? 19 : 0;
  return lead("", "", "", "", "") +
         (single
              ? fmt::format("{:>44}{:>58}\n", "out-of-place (+ per-iteration)", "in-place (+ per-iteration)")
              : fmt::format("{:>23}{:>31}{:10}\n", "out-of-place", "in-place", "")) +
         lead("size", "count", "type", "redop", "root") + names + names +
         fmt::format(" {:>{}}\n", stamp > 0 ? "timestamp" : "", stamp) +
         lead("(B)", "(elements)", "", "", "") + units + units +
         fmt::format(" {:>{}}\n", stamp > 0 ? "%Y-%m-%d %H:%M:%S" : "", stamp);
}

std::string nccl_tests_heading(const measure::BenchRun& run) {
  const Measurements& measurements = run.measurements;
  std::string text = fmt::format(
      "# collsight {}, in place of nccl-tests: {}\n# Collective test starting: {}\n", COLLSIGHT_VERSION,
      ranks_text(measurements), measure::program_of(run.benchmark.stage().collectives.front()));
  text += nccl_tests_settings(run.benchmark.flags) + "#\n# Using devices\n";
  for (std::size_t rank = 0; rank < measurements.locations.size(); ++rank) {
    const RankLocation& location = measurements.locations[rank];
    text += fmt::format("#  Rank {:2} Group {:2} Pid {:6} on {:>10} device {:2} [{}] {}\n", rank,
                        run.benchmark.colours.at(rank), location.pid, printable(location.host),
                        location.device.value_or(0), nccl_tests_address(location),
                        location.gpu.empty() ? "CPU" : printable(location.gpu));
  }
  return text + "#\n" + nccl_tests_titles(run.benchmark.flags);
}

std::string nccl_tests_line(const measure::BenchRun& run, std::size_t series) {
  const std::optional<NcclTestsRow> row = nccl_tests_row(run, series);
  if (!row) return "";
  std::string text = fmt::format("{:12}  {:12}  {:>8}  {:>6}  {:6}", row->size, row->count, row->type,
                                 row->reduction, row->root);
  for (const NcclTestsHalf& half : row->halves) {
    text += half_cells({fitted_number(half.time_us, 7), fitted_number(half.algorithm_gbps, 6),
                        fitted_number(half.bus_gbps, 6)},
                       half.wrong ? fmt::format("{:6g}", static_cast<double>(*half.wrong)) : "  N/A");
    if (run.benchmark.flags.per_iteration == 0) continue;
    for (const double value :
         {half.percentile_us(0), half.percentile_us(100), half.percentile_us(99), half.variation_percent()})
      text += fmt::format("  {:>7}", fitted_number(value, 7));
  }
  return text + (run.benchmark.flags.timestamps != 0 ? "  " + nccl_tests_time() : "") + '\n';
}

std::string nccl_tests_ending(const measure::BenchRun& run) {
  // A script must not take a run that was cut short for one that passed.
  if (!run.whole()) return "";
  const char* speed = run.too_slow() ? "FAILED" : "OK";
  return fmt::format(
      "# Out of bounds values : {} {}\n# Avg bus bandwidth    : {:g} {}\n#\n# Collective test concluded: "
      "{}\n#\n\n",
      run.wrong_results, run.wrong_results > 0 ? "FAILED" : "OK", run.mean_bus_gbps,
      run.benchmark.least_gbps ? speed : "", measure::program_of(run.benchmark.stage().collectives.front()));
}

}  // namespace

const BenchTable kNcclTestsTable{nccl_tests_heading, nccl_tests_line, nccl_tests_ending};

}  // namespace collsight
