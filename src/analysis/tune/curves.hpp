// The candidates' times against size, as the choice of rules saw them: for a report.
#pragma once

#include "analysis/tune/tuning.hpp"

namespace collsight::tune {

struct Relative {
  Bytes size = 0;
  Ratio time;  ///< Over the default's at that size, or over the fastest candidate's if the scope has no
               ///< default.
};

struct ScopeCurves {
  Scope scope;
  bool against_default = false;
  /// The default, the choices of the scope's rules, and then those that come nearest to winning somewhere.
  std::vector<std::pair<Choice, std::vector<Relative>>> candidates;
};

/// Of at most `most_scopes` scopes. A scope with hundreds of sizes shows only some.
std::vector<ScopeCurves> candidate_curves(const Sweep& sweep, const Tuning& tuning, std::size_t most_scopes);

}  // namespace collsight::tune
