// A whole search, and a whole verification, over any ranks that can time a batch.
#pragma once

#include "workflows/search/batch.hpp"
#include "workflows/search/plan.hpp"

namespace collsight::search {

enum class Stage : std::uint8_t { settings, race, proof };

struct Result {
  tune::Tuning tuning;
  std::vector<Series> series;  ///< The race's samples. The proof's are in `tuning`.
  int nodes = 0;
  Nanos took{};
};

using StageListener = std::function<void(Stage)>;

Result search_rules(
    const Plan& plan, const Measure& measure, const StageListener& begins = [](Stage) {});

/// Judges each stretch of the plan's sizes at which one of `rules` would be the first to match.
Result verify_rules(const Plan& plan, std::span<const rules::Rule> rules, const Measure& measure);

}  // namespace collsight::search
