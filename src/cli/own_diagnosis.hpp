// The diagnosis of collsight's own files, which `why` and `report` share.
#pragma once

#include <optional>

#include "analysis/diagnose/diagnosis.hpp"
#include "cli/source.hpp"

namespace collsight::cli {

/// The verdict that `check` left in the source's folder, if that is of the run that was chosen.
std::optional<std::filesystem::path> verdict_of_check(const Source& source);

/// `trace` is the source's recording, or null if it has none. A check's short sweep is judged by its
/// recording alone, as `check` judged it.
Diagnosis diagnose_own(const Source& source, const Trace* trace, const DiagnosisOptions& options = {});

/// Where the source is a run of `check`, adds its findings that no recording shows: a dead rank, wrong data,
/// slow links of the pairwise pass, and a missed threshold.
void add_what_check_saw(const Source& source, Diagnosis& diagnosis);

}  // namespace collsight::cli
