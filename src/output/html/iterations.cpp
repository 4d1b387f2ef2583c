#include <algorithm>
#include <numeric>

#include "base/transformed.hpp"
#include "output/html/data.hpp"
#include "output/json/diagnosis.hpp"
#include "output/text/iterations.hpp"

namespace collsight::page {
namespace {

/// More than a chart has pixels for.
constexpr std::size_t kMostIterationBars = 1000;
constexpr std::size_t kMostPathParts = 4000;

/// Neighbours share a bar, which has their mean and their longest.
Json bars_of(const Loop& loop, std::size_t earlier) {
  const std::size_t each = (loop.count() + kMostIterationBars - 1) / kMostIterationBars;
  Json bars = Json::array();
  for (std::size_t first = 0; first < loop.count(); first += each) {
    const auto times = std::span(loop.times).subspan(first, std::min(each, loop.count() - first));
    const Nanos mean = std::accumulate(times.begin(), times.end(), Nanos{}) / std::ssize(times);
    bars.push_back({earlier + first, times.size(), to_us(loop.bounds[first]), to_us(mean),
                    to_us(std::ranges::max(times))});
  }
  return bars;
}

/// Of a long path, the longest parts.
Json path_data(std::vector<PathPart> path) {
  std::ranges::stable_sort(path, std::greater{}, [](const PathPart& part) { return part.to - part.from; });
  path.resize(std::min(path.size(), kMostPathParts));
  std::ranges::sort(path, {}, &PathPart::from);
  return transformed(path, [](const PathPart& part) {
    return Json{part.rank, to_us(part.from), to_us(part.to),
                part.function ? Json(name(*part.function)) : Json(), name(part.role)};
  });
}

}  // namespace

Json iterations_data(const Diagnosis& diagnosis) {
  if (!diagnosis.iterations) return nullptr;
  const Iterations& all = *diagnosis.iterations;
  return {{"sentences", pace_sentences(diagnosis)},
          {"bars", bars_of(all.loop, all.earlier)},
          {"first_steady", all.earlier + all.loop.first_steady},
          {"changes", transformed(all.changes, &PaceChange::at)},
          {"balanced_us", us_or_null(all.balanced)},
          {"since", all.changes.empty() ? Json() : Json(all.changes.back().at)},
          {"parts", transformed(labelled_parts(all.breakdown.value_or(Breakdown{})),
                                [](const auto& part) {
                                  return Json::array({part.first, to_us(part.second)});
                                })},
          {"stages", diagnosis.stages},
          {"typical", all.typical},
          {"path", path_data(all.path)},
          {"fixes", fixes_json(diagnosis)},
          {"run_us", to_us(diagnosis.steady_time)}};
}

}  // namespace collsight::page
