#include "output/text/failure.hpp"

#include "workflows/check/failure.hpp"

namespace collsight {

std::string failure_text(const Supervision& seen) {
  const auto finding = check::find_failed_rank(seen, [&](int rank) { return seen.ranks.at(rank).log; });
  return finding ? finding->summary + " " + finding->advice : "The ranks were interrupted.";
}

}  // namespace collsight
