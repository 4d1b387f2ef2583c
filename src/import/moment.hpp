// A moment of a run, as users give it to --since and --until.
#pragma once

#include <optional>
#include <string_view>

#include "base/time_span.hpp"
#include "trace/trace.hpp"

namespace collsight {

struct Moment {
  enum class From : std::uint8_t { start, end, epoch };
  From from{};
  Nanos time{};
};

/// "90s", "2h30m" or "1.5d". A bare number is seconds.
std::optional<Nanos> length_in(std::string_view text);

/// "90", "90s", "2h30m" or "1.5d" after the start; "-10m" before the end; "2026-03-01 04:12[:09]" in UTC.
Moment parse_moment(std::string_view text);

/// It is an error if that holds nothing of the run.
TimeSpan span_between(const std::optional<Moment>& since, const std::optional<Moment>& until,
                      const Trace& run);

}  // namespace collsight
