#include "output/text/nccl_tests_rows.hpp"

#include <cmath>
#include <ctime>

#include "base/stats/spread.hpp"

namespace collsight {
namespace {

std::string_view nccl_tests_type(DataType type) {
  using enum DataType;
  const std::map<DataType, std::string_view> own{{float16, "half"},
                                                 {float32, "float"},
                                                 {float64, "double"},
                                                 {float8_e4m3, "f8e4m3"},
                                                 {float8_e5m2, "f8e5m2"}};
  return own.contains(type) ? own.at(type) : name(type);
}

std::string_view nccl_tests_reduction(const Series& series, const measure::Flags& flags) {
  if (reduces(series.collective)) return name(series.reduction);
  if (series.collective == Collective::send_recv) return name(flags.reduction.value_or(Reduction::sum));
  return series.collective == Collective::hypercube ? "" : "none";
}

void keep_slowest(std::vector<double>& slowest, const std::vector<double>& times) {
  slowest.resize(times.size());
  std::ranges::transform(slowest, times, slowest.begin(), std::ranges::max);
}

/// Of one series for each group, from `begin` on.
NcclTestsHalf half_of(const measure::BenchRun& run, std::size_t begin, std::size_t groups) {
  const Series& first = run.measurements.series[begin];
  NcclTestsHalf half;
  std::vector<double> by_rank;
  for (std::size_t at = begin; at < begin + groups; ++at) {
    const Series& series = run.measurements.series[at];
    const measure::Figures& figures = run.figures[at];
    by_rank.insert(by_rank.end(), static_cast<std::size_t>(series.ranks), figures.median_us);
    if (series.wrong) half.wrong = half.wrong.value_or(0) + *series.wrong;
    keep_slowest(half.sorted_us, figures.single_calls_us);
    keep_slowest(half.all_iterations_us,
                 series.timing == Timing::host ? series.call_times_us : series.times_us);
  }
  const std::array choices{by_rank.front(), mean(by_rank), std::ranges::min(by_rank),
                           std::ranges::max(by_rank)};
  const double time_us = choices.at(static_cast<std::size_t>(run.benchmark.stage().method.over_ranks));
  half.time_us = run.benchmark.flags.cpu_time != 0 ? first.enqueue_us.value_or(0) : time_us;
  half.algorithm_gbps = measure::reported_algorithm_gbps(first, time_us);
  half.bus_gbps = bus_gbps(first.collective, first.ranks, first.size, time_us);

  std::ranges::sort(half.sorted_us);
  const auto count = static_cast<double>(half.sorted_us.size());
  if (count > 0) half.mean_us = mean(half.sorted_us);
  if (count > 1) half.deviation_us = std::sqrt(variance(half.sorted_us) * (count - 1) / count);
  return half;
}

}  // namespace

std::optional<NcclTestsRow> nccl_tests_row(const measure::BenchRun& run, std::size_t series) {
  const std::size_t groups = std::max<std::size_t>(run.benchmark.stage().groups.size(), 1);
  if ((series + 1) % (2 * groups) != 0) return std::nullopt;
  const std::size_t begin = series + 1 - 2 * groups;
  const Series& first = run.measurements.series[begin];
  const std::array halves{half_of(run, begin, groups), half_of(run, begin + groups, groups)};
  return NcclTestsRow{first.size,
                      run.figures[begin].count,
                      nccl_tests_type(first.type),
                      nccl_tests_reduction(first, run.benchmark.flags),
                      first.root.value_or(-1),
                      halves};
}

std::string nccl_tests_time(std::time_t time) {
  std::tm local{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", ::localtime_r(&time, &local))};
}

std::string nccl_tests_address(const RankLocation& location) {
  return location.pci.empty() ? "none" : location.pci.substr(0, location.pci.find('.'));
}

}  // namespace collsight
