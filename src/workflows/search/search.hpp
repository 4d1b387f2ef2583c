// A whole search, and a whole verification, over any ranks that can time a batch.
#pragma once

#include "worker/batch.hpp"
#include "workflows/search/plan.hpp"

namespace collsight::search {

enum class SearchPhase : std::uint8_t { settings, race, proof };
constexpr std::size_t kSearchPhases = 3;

struct SearchResult {
  tune::Tuning tuning;
  std::vector<Series> series;  ///< The race's samples. The proof's are in `tuning`.
};

using PhaseListener = std::function<void(SearchPhase)>;

SearchResult search_rules(
    const SearchPlan& plan, const Measure& measure, const PhaseListener& begins = [](SearchPhase) {});

/// Judges each stretch of the plan's sizes at which one of `rules` would be the first to match, in
/// their order. A rule that earlier ones cut into stretches is judged once for each.
SearchResult verify_rules(const SearchPlan& plan, std::span<const rules::Rule> rules, const Measure& measure);

}  // namespace collsight::search
