// What a search has to say beside its rules.
#pragma once

#include <cstdint>

#include "base/units.hpp"

namespace collsight::search {

enum class SearchNoteCode : std::uint8_t {
  no_better_settings,
  sizes_not_reached,  ///< Only `count` of `planned` were.
  budget_spent,
  rules_past_largest,  ///< `count` is the largest size tried.
  resumed,             ///< From `count` readings.
  other_nodes,         ///< The search ran on `count`, and the workload on `planned`.
  threads_share_gpu,
  processes_share_gpu,
};

struct SearchNote {
  SearchNoteCode code{};
  std::uint64_t count = 0;
  std::uint64_t planned = 0;
  Nanos budget{};
};

}  // namespace collsight::search
