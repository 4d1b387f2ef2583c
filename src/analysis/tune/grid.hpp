// What one scope's samples say of each candidate's time at each size, and how sure that is.
#pragma once

#include "analysis/tune/smooth.hpp"
#include "analysis/tune/sweep.hpp"

namespace collsight::tune {

/// Times are natural logarithms, so a difference of 0.02 is 2%, and only differences at one size have
/// meaning.
struct CandidateTime {
  Choice choice;
  Smoothed own;       ///< From its own samples, without outliers.
  Smoothed smoothed;  ///< With the help of the neighbouring sizes, if the grid has been smoothed.
};

struct SizeColumn {
  Bytes size = 0;
  std::vector<CandidateTime> cells;  ///< By choice, so the default is last.

  /// Null if it was not measured.
  [[nodiscard]] const CandidateTime* find(Choice choice) const;
};

struct CandidateGrid {
  std::vector<SizeColumn> columns;
  bool has_repeats = false;  ///< If not, the noise is only guessed from how rough the curves are.

  [[nodiscard]] bool has_default() const;
};

CandidateGrid estimate_grid(const BySize& by_size, Metric metric);

void smooth_grid(CandidateGrid& grid);

}  // namespace collsight::tune
