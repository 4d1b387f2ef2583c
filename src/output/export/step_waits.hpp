// The waits that make up a proxy step, in the order in which they happen.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "trace/trace.hpp"

namespace collsight {

struct StepWait {
  format::StepState state{};
  Nanos start{};
  Nanos end{};  ///< Unknown if the step stands in this wait.
};

/// Only those that were recorded.
inline std::vector<StepWait> waits_of(const Step& step, bool sends) {
  using enum format::StepState;
  const std::array<StepWait, 3> sending{{{gpu, step.gpu}, {credit, step.credit}, {wire, step.wire}}};
  const std::array<StepWait, 3> receiving{{{wire, step.wire}, {flush, step.flush}, {gpu, step.gpu}}};
  std::vector<StepWait> waits;
  for (StepWait wait : sends ? sending : receiving) {
    if (!known(wait.start)) continue;
    if (!waits.empty()) waits.back().end = wait.start = std::max(wait.start, waits.back().start);
    wait.end = known(step.done) ? std::max(step.done, wait.start) : kUnknownTime;
    waits.push_back(wait);
  }
  return waits;
}

}  // namespace collsight
