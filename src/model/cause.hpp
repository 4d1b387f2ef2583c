// The kinds of thing that can be wrong.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace collsight {

/// Those that stop or spoil a job come first, in the order in which they are shown.
enum class Cause : std::uint8_t {
  dead_rank,
  mismatch,
  hang,
  wrong_data,
  error,  ///< One that NCCL or a benchmark reported itself.
  late_rank,
  slow_link,
  starved_proxy,
  poor_algorithm,
  transport_fallback,
  settings_differ,
  too_slow,  ///< Than a threshold or a baseline that the user gave.
  dip,
  unstable,
};

std::string_view name(Cause cause);
std::optional<Cause> cause_named(std::string_view text);

}  // namespace collsight
