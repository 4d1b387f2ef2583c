// A set of stretches of time.
#pragma once

#include <vector>

#include "trace/trace.hpp"

namespace collsight {

class Spans {
 public:
  /// Does nothing if either time is unknown.
  void add(Nanos from, Nanos to);
  void add(const Spans& others);

  /// Joins those that overlap. Needed after `add` and before the questions.
  Spans& merge();

  [[nodiscard]] bool empty() const { return spans_.empty(); }
  [[nodiscard]] Nanos total() const { return spans_.empty() ? Nanos{} : spans_.back().covered; }
  [[nodiscard]] Nanos within(Nanos from, Nanos to) const;
  [[nodiscard]] Nanos overlap(const Spans& others) const;

 private:
  struct TimeSpan {
    Nanos from;
    Nanos to;
    Nanos covered{};  ///< By it and all before it.
  };
  [[nodiscard]] Nanos before(Nanos time) const;

  std::vector<TimeSpan> spans_;
};

/// When a rank's GPU ran kernels other than NCCL's. Empty without the kernel probe.
Spans compute_spans(const Trace& trace, const Rank& rank);

}  // namespace collsight
