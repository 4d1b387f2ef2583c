// One thing that is wrong, with who did it, what it cost and how we know.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"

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

struct Finding {
  Cause cause{};
  std::optional<int> rank;  ///< The culprit, job-wide. For a link, the sender.
  std::optional<int> peer;
  std::string host;  ///< Empty if unknown, as is `gpu`.
  std::string gpu;
  std::optional<std::uint64_t> comm;
  std::optional<Nanos> since;  ///< From the start of the run.
  std::optional<Nanos> lost;
  std::string summary;  ///< One sentence that leads with the answer.
  std::vector<std::string> evidence;
  std::string advice;
  std::vector<std::string> suspect_hosts;  ///< Those that a rerun could avoid the fault by avoiding.
};

}  // namespace collsight
