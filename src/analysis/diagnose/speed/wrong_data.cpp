#include "analysis/diagnose/speed/wrong_data.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace collsight {

std::optional<Finding> find_wrong_data(const Measurements& measurements) {
  const auto spoilt = std::ranges::find_if(
      measurements.series, [](const Series& series) { return !series.wrong_results.empty(); });
  if (spoilt == measurements.series.end()) return std::nullopt;
  const std::vector<WrongResult>& results = spoilt->wrong_results;
  const WrongResult& first = results.front();
  const std::string what = fmt::format("{} of {}", name(spoilt->collective), show_bytes(spoilt->size));
  std::vector<int> ranks;
  std::ranges::transform(results, std::back_inserter(ranks), &WrongResult::rank);

  Finding finding{.cause = Cause::wrong_data,
                  .evidence = {fmt::format("Rank {} has {}, the first at index {}.", first.rank,
                                           counted(first.elements, "wrong element"), first.first)},
                  .advice = std::string(kWrongDataAdvice)};
  const bool one_source =
      first.source && std::ranges::count(results, first.source, &WrongResult::source) == std::ssize(results);
  if (ranks.size() == 1) {
    finding.rank = first.rank;
    finding.summary =
        fmt::format("Rank {} got wrong data from {}; the other ranks' is right.", first.rank, what);
  } else if (one_source) {
    finding.rank = first.source;
    finding.summary =
        fmt::format("Rank {}'s data reached ranks {} wrong in {}.", *first.source, show_ranges(ranks), what);
  } else {
    finding.summary = fmt::format("Ranks {} got wrong data from {}.", show_ranges(ranks), what);
  }
  return finding;
}

}  // namespace collsight
