// Decides whether ranks have stood still for long enough to call it a hang.
#pragma once

#include <string>
#include <vector>

#include "analysis/matching/matches.hpp"
#include "model/finding.hpp"

namespace collsight {

struct Hangs {
  std::vector<Finding> findings;
  /// Set if ranks stand in a collective for unusually long, but not yet long enough to call it a hang.
  std::string doubt;
};

/// Without a `patience`, a running job gets 10 s. One that has ended will not recover, and needs only 1 s.
/// Either way, a standstill must outlast the waits that the job got over.
Hangs find_hangs(const Trace& trace, const Matches& matches, std::optional<Nanos> patience);

}  // namespace collsight
