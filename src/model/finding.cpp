#include "model/finding.hpp"

#include <array>

namespace collsight {

std::string_view name(Cause cause) {
  constexpr std::array<std::string_view, 14> kNames{
      "dead_rank",       "mismatch",  "hang",          "wrong_data",     "error",
      "late_rank",       "slow_link", "starved_proxy", "poor_algorithm", "transport_fallback",
      "settings_differ", "too_slow",  "dip",           "unstable"};
  return kNames.at(static_cast<std::size_t>(cause));
}

}  // namespace collsight
