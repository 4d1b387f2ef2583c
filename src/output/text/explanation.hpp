// One collective's path through NCCL, in words.
#pragma once

#include "analysis/explain/explanation.hpp"

namespace collsight {

struct StageWords {
  std::string_view name;
  std::string_view functions;  ///< NCCL's.
  std::string_view what;
  std::string_view runs_on;
};

const StageWords& stage_words(StageKind kind);
std::string stage_detail(const PathStage& stage);

std::string explanation_text(const Explanation& explanation);

}  // namespace collsight
