#include "analysis/matching/spans.hpp"

#include <algorithm>

namespace collsight {

void Spans::add(Nanos from, Nanos to) {
  if (known(from) && to > from) spans_.push_back({from, to});
}

void Spans::add(const Spans& others) {
  spans_.insert(spans_.end(), others.spans_.begin(), others.spans_.end());
}

Spans& Spans::merge() {
  std::ranges::sort(spans_, {}, &TimeSpan::from);
  std::size_t kept = 0;
  for (const TimeSpan span : spans_) {
    if (kept > 0 && span.from <= spans_[kept - 1].to) {
      spans_[kept - 1].to = std::max(spans_[kept - 1].to, span.to);
    } else {
      spans_[kept++] = span;
    }
  }
  spans_.resize(kept);
  Nanos covered{};
  for (TimeSpan& span : spans_) span.covered = covered += span.to - span.from;
  return *this;
}

Nanos Spans::before(Nanos time) const {
  const auto next = std::ranges::lower_bound(spans_, time, {}, &TimeSpan::from);
  if (next == spans_.begin()) return {};
  return std::prev(next)->covered - std::max(Nanos{}, std::prev(next)->to - time);
}

Nanos Spans::within(Nanos from, Nanos to) const { return to > from ? before(to) - before(from) : Nanos{}; }

Nanos Spans::overlap(const Spans& others) const {
  Nanos both{};
  for (const TimeSpan& span : spans_) both += others.within(span.from, span.to);
  return both;
}

Spans compute_spans(const Trace& trace, const Rank& rank) {
  Spans spans;
  for (const GpuActivity& activity : rank.activities) {
    if (activity.kind == format::Activity::kernel && !trace.is_nccl_kernel(activity))
      spans.add(activity.start, activity.end);
  }
  return std::move(spans.merge());
}

}  // namespace collsight
