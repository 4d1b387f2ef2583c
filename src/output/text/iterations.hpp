// The words on a job's iterations and layout.
#pragma once

#include "analysis/diagnose/diagnosis.hpp"

namespace collsight {

/// "60 iterations of 47 ms (median)", and then a sentence for each change and for the pauses.
std::vector<std::string> pace_sentences(const Diagnosis& diagnosis);

/// "4 ranks: 2 pipeline stages × 2 data-parallel", or nothing if no role is known.
std::string layout_text(const Diagnosis& diagnosis);

/// The parts that have any time, under their labels.
std::vector<std::pair<std::string, Nanos>> labelled_parts(const Breakdown& breakdown);

/// "data, stage 2 of 4, ranks 4-7".
std::string communicator_label(const CommunicatorSummary& comm, int stages);

struct FixText {
  std::string fix;
  Nanos saves{};
  bool at_least = false;
  bool estimated = false;
};
/// What each finding, and each other change, would save: the most first.
std::vector<FixText> fixes_of(const Diagnosis& diagnosis);

/// All of the above, for a terminal.
std::string iterations_text(const Diagnosis& diagnosis);

}  // namespace collsight
