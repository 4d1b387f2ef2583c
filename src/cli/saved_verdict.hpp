// The verdict that `check` left in its run folder. It knows what no recording shows: wrong data, a rank's
// exit status, and that `check` itself ended the ranks.
#pragma once

#include <filesystem>

#include "analysis/diagnose/diagnosis.hpp"

namespace collsight::cli {

/// Replaces the verdict, the findings and the notes. Of a finding it reads what a report shows.
void restore_verdict(const std::filesystem::path& file, Diagnosis& diagnosis);

}  // namespace collsight::cli
