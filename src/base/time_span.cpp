#include "base/time_span.hpp"

namespace collsight {

TimeSpans united(std::vector<TimeSpan> spans) {
  std::ranges::sort(spans, {}, &TimeSpan::from);
  TimeSpans all;
  for (const TimeSpan& span : spans) {
    if (span.empty()) continue;
    if (all.empty() || span.from > all.back().until) all.push_back(span);
    all.back().until = std::max(all.back().until, span.until);
  }
  return all;
}

TimeSpans within(std::span<const TimeSpan> spans, const TimeSpan& bounds) {
  TimeSpans parts;
  for (const TimeSpan& span : spans) {
    if (const TimeSpan part = span.within(bounds); !part.empty()) parts.push_back(part);
  }
  return parts;
}

TimeSpans without(const TimeSpan& whole, std::span<const TimeSpan> spans) {
  std::vector<TimeSpan> between{{}};
  for (const TimeSpan& span : spans) {
    between.back().until = span.from;
    between.push_back({.from = span.until});
  }
  return within(between, whole);
}

Nanos length_of(std::span<const TimeSpan> spans) {
  Nanos total{};
  for (const TimeSpan& span : spans) total += span.length();
  return total;
}

}  // namespace collsight
