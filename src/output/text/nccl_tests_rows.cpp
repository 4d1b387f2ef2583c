#include "output/text/nccl_tests_rows.hpp"

#include <cmath>
#include <ctime>
#include <utility>

#include "base/stats/spread.hpp"

namespace collsight {
namespace {

std::string_view nccl_tests_type(DataType type) {
  switch (type) {
    case DataType::float16:
      return "half";
    case DataType::float32:
      return "float";
    case DataType::float64:
      return "double";
    case DataType::float8_e4m3:
      return "f8e4m3";
    case DataType::float8_e5m2:
      return "f8e5m2";
    default:
      return name(type);
  }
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

}  // namespace

double NcclTestsIterations::percentile_us(std::size_t percent) const {
  std::vector<double> sorted = times_us;
  std::ranges::sort(sorted);
  return sorted.at(std::max<std::size_t>((sorted.size() * percent + 99) / 100, 1) - 1);
}

std::optional<NcclTestsRow> NcclTestsRows::add(const Series& series, const measure::Figures& figures) {
  const std::size_t groups = std::max<std::size_t>(benchmark_.stage().groups.size(), 1);
  parts_.emplace_back(series, figures);
  if (parts_.size() < 2 * groups) return std::nullopt;
  const std::vector<Part> parts = std::exchange(parts_, {});
  const Series& first = parts.front().first;
  return NcclTestsRow{first.size,
                      parts.front().second.count,
                      nccl_tests_type(first.type),
                      nccl_tests_reduction(first, benchmark_.flags),
                      first.root.value_or(-1),
                      {half_of(std::span(parts).first(groups)), half_of(std::span(parts).last(groups))}};
}

NcclTestsHalf NcclTestsRows::half_of(std::span<const Part> groups) const {
  const Series& first = groups.front().first;
  NcclTestsHalf half;
  std::vector<double> by_rank;
  for (const auto& [series, figures] : groups) {
    by_rank.insert(by_rank.end(), static_cast<std::size_t>(series.ranks), figures.median_us);
    if (series.wrong) half.wrong = half.wrong.value_or(0) + *series.wrong;
    keep_slowest(half.iterations.times_us, figures.single_calls_us);
    keep_slowest(half.all_iterations_us,
                 series.timing == Timing::host ? series.call_times_us : series.times_us);
  }
  const std::array choices{by_rank.front(), mean(by_rank), std::ranges::min(by_rank),
                           std::ranges::max(by_rank)};
  const double time_us = choices.at(static_cast<std::size_t>(benchmark_.stage().method.over_ranks));
  half.time_us = benchmark_.flags.cpu_time != 0 ? first.enqueue_us.value_or(0) : time_us;
  half.algorithm_gbps = measure::reported_algorithm_gbps(first, time_us);
  half.bus_gbps = bus_gbps(first.collective, first.ranks, first.size, time_us);

  NcclTestsIterations& iterations = half.iterations;
  const auto count = static_cast<double>(iterations.times_us.size());
  if (count > 0) iterations.mean_us = mean(iterations.times_us);
  if (count > 1) iterations.deviation_us = std::sqrt(variance(iterations.times_us) * (count - 1) / count);
  return half;
}

std::string nccl_tests_time() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", ::localtime_r(&now, &local))};
}

std::string nccl_tests_address(const RankLocation& location) {
  return location.pci.empty() ? "none" : location.pci.substr(0, location.pci.find('.'));
}

}  // namespace collsight
