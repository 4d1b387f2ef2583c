#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "output/report/data.hpp"
#include "output/report/round_times.hpp"
#include "stats/summary.hpp"

namespace collsight::page {
namespace {

/// A job whose shapes vary can have a size for every call. A chart cannot show more than this.
constexpr std::size_t kMostRecordedSeries = 500;

/// What tells one line from another, as words.
using Traits = std::array<std::string, 7>;

Traits traits_of(const Series& series) {
  const auto if_known = [](auto value) {
    return value == decltype(value)::unknown ? "" : std::string(name(value));
  };
  return {std::string(name(series.collective)),
          counted(series.ranks, "rank"),
          if_known(series.type),
          series.in_place ? "in place" : "",
          if_known(series.algorithm),
          if_known(series.protocol),
          series.channels ? counted(*series.channels, "channel") : ""};
}

/// The collective, and those other traits in which its lines differ.
std::string line_name(const Traits& line, const std::vector<Traits>& lines) {
  std::vector<std::string> words{line[0]};
  for (std::size_t at = 1; at < line.size(); ++at) {
    const auto differs = [&](const Traits& other) { return other[0] == line[0] && other[at] != line[at]; };
    if (!line[at].empty() && std::ranges::any_of(lines, differs)) words.push_back(line[at]);
  }
  return joined(words, ", ");
}

void pool(Series& into, const Series& more) {
  into.times_us.insert(into.times_us.end(), more.times_us.begin(), more.times_us.end());
  if (more.wrong) into.wrong = into.wrong.value_or(0) + *more.wrong;
}

Json point_data(const Series& series) {
  const double time = median(series.times_us);
  const Interval interval = median_interval(series.times_us);
  const auto gbps = [&series](double us) {
    return bus_gbps(series.collective, series.ranks, series.size, us);
  };
  return {{"size", series.size},
          {"samples", series.times_us.size()},
          {"time", {time, interval.low, interval.high}},
          {"bus_gbps", series.ranks > 0 ? Json{gbps(time), gbps(interval.high), gbps(interval.low)} : Json()},
          {"wrong", or_null(series.wrong)}};
}

Json lines_data(std::vector<Series> all) {
  std::vector<Traits> order;
  std::map<Traits, std::map<Bytes, Series>> lines;
  for (Series& series : all) {
    // A logarithmic axis has no place for these.
    std::erase_if(series.times_us, [](double us) { return !(us > 0); });
    if (series.times_us.empty()) continue;
    const auto [line, new_line] = lines.try_emplace(traits_of(series));
    if (new_line) order.push_back(line->first);
    const auto [point, new_point] = line->second.try_emplace(series.size, series);
    if (!new_point) pool(point->second, series);
  }
  Json data = Json::array();
  for (const Traits& traits : order) {
    Json points = Json::array();
    for (const auto& point : lines[traits]) points.push_back(point_data(point.second));
    data.push_back({{"name", line_name(traits, order)}, {"points", std::move(points)}});
  }
  return data;
}

/// Only collectives that synchronise: in the others, the quickest rank may be done before the data has moved.
std::vector<Series> recorded_series(const Trace& trace) {
  std::map<std::pair<Shape, int>, std::vector<double>> times;
  for (const Communicator& comm : trace.communicators) {
    for (const auto& [shape, rounds] : round_times(comm)) {
      if (!synchronises(shape.function)) continue;
      for (const RoundTime& round : rounds) times[{shape, comm.size}].push_back(to_us(round.shortest));
    }
  }
  std::vector<Series> all;
  for (auto& [kind, samples] : times) {
    const auto& [shape, ranks] = kind;
    const std::optional<Bytes> size = total_size(shape.function, shape.count, shape.type, ranks);
    if (size.value_or(0) == 0) continue;
    all.push_back({.collective = shape.function,
                   .size = *size,
                   .type = shape.type,
                   .ranks = ranks,
                   .times_us = std::move(samples)});
  }
  return all;
}

}  // namespace

Json curves_json(const Report& report) {
  if (report.measurements != nullptr || report.trace == nullptr) {
    const Json lines =
        report.measurements != nullptr ? lines_data(report.measurements->series) : Json::array();
    return {{"source", "benchmark"}, {"lines", lines}, {"left_out", 0}};
  }
  std::vector<Series> all = recorded_series(*report.trace);
  const std::size_t kept = std::min(all.size(), kMostRecordedSeries);
  const std::size_t left_out = all.size() - kept;
  std::ranges::stable_sort(all, std::greater<>(),
                           [](const Series& series) { return series.times_us.size(); });
  all.resize(kept);
  return {{"source", "recording"}, {"lines", lines_data(std::move(all))}, {"left_out", left_out}};
}

}  // namespace collsight::page
