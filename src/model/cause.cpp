#include "model/cause.hpp"

#include <algorithm>
#include <array>

namespace collsight {
namespace {

constexpr std::array<std::string_view, 14> kCauseNames{
    "dead_rank",       "mismatch",  "hang",          "wrong_data",     "error",
    "late_rank",       "slow_link", "starved_proxy", "poor_algorithm", "transport_fallback",
    "settings_differ", "too_slow",  "dip",           "unstable"};

}  // namespace

std::string_view name(Cause cause) { return kCauseNames.at(static_cast<std::size_t>(cause)); }

std::optional<Cause> cause_named(std::string_view text) {
  const auto* found = std::ranges::find(kCauseNames, text);
  if (found == kCauseNames.end()) return std::nullopt;
  return static_cast<Cause>(found - kCauseNames.begin());
}

}  // namespace collsight
