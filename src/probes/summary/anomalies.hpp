// The moments whose events are worth keeping: where a rank's pace fell, or it stood for longer than ever.
// Ranks keep step with each other, so each finds the same moments without asking the others.
#pragma once

#include <deque>
#include <optional>

#include "probes/format/records.hpp"

namespace collsight::summary {

struct Anomaly {
  std::int64_t from_ns = 0;  ///< It began between these two.
  std::int64_t until_ns = 0;
  double worth = 0;  ///< Up to 1: the share of its pace that the job lost.
};

class AnomalyWatch {
 public:
  /// It follows the first slot that it is given.
  std::optional<Anomaly> add(const format::StretchRecord& stretch);

 private:
  struct StretchPace {
    double calls_per_ns = 0;
    std::int64_t from_ns = 0;
    std::int64_t until_ns = 0;
  };

  std::optional<Anomaly> fall_in_pace();

  std::optional<format::StretchRecord> last_;
  std::deque<StretchPace> paces_;
  std::int64_t longest_gap_ns_ = 0;
};

}  // namespace collsight::summary
