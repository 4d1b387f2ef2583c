// `why --follow`: judges a running job again and again, until it ends.
#pragma once

#include <filesystem>

#include "analysis/diagnose/diagnosis.hpp"

namespace collsight::cli {

struct Following {
  std::filesystem::path folder;
  Nanos interval{};
  Nanos window{};
  std::filesystem::path metrics;  ///< Rewritten at each look, unless it is empty.
  bool json = false;
};

/// Prints its looks on stdout. True if any had a finding.
bool follow_job(const Following& following, const DiagnosisOptions& options);

}  // namespace collsight::cli
