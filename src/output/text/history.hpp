// The words on a long run: which of its spans were seen, and in what detail.
#pragma once

#include "analysis/diagnose/diagnosis.hpp"

namespace collsight {

/// Empty for a run that was read at once.
std::string coverage_text(const Diagnosis& diagnosis);

/// For an export.
std::string deleted_events_text(const TimeSpans& spans);

}  // namespace collsight
