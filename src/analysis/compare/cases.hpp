// Lays the two sides' series side by side.
#pragma once

#include "analysis/compare/compare.hpp"

namespace collsight::compare {

/// One side's samples at one size.
struct Samples {
  std::map<std::pair<std::size_t, int>, std::vector<double>> by_run;  ///< By source, and run within it.
  std::uint64_t wrong = 0;
  UsedChoice choice;
};

using SamplePair = std::array<Samples, 2>;

struct CaseCurve {
  Collective collective = Collective::unknown;
  CurveVariant variant;
  std::map<Bytes, SamplePair> sizes;
};

struct Cases {
  std::vector<CaseCurve> curves;  ///< Only with sizes that both sides have.
  std::array<std::size_t, 2> unmatched{};
  std::size_t with_wrong_data = 0;      ///< Cases of the second side with wrong data, matched or not.
  std::vector<Difference> differences;  ///< Settings, and then traits of whole sides, such as the data type.
};

Cases match_cases(std::span<const ComparedRun> before, std::span<const ComparedRun> after);

}  // namespace collsight::compare
