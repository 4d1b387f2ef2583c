// The notes of a diagnosis: what a trace could not show, and what would.
#pragma once

#include "analysis/diagnose/diagnosis.hpp"
#include "analysis/diagnose/slow/blame.hpp"
#include "analysis/matching/matches.hpp"

namespace collsight {

/// Adds a note for each thing that could not be judged. True if lateness could be, on every rank.
bool note_limits(const Trace& trace, const Matches& matches, const Blame& blame, bool judged_links,
                 bool imported, Diagnosis& diagnosis);

/// Adds a note, and gives true, if collectives became slower with all ranks present.
bool note_slowdown(const Trace& trace, const Matches& matches, Diagnosis& diagnosis);

/// Adds a note for each part of the run that the trace lacks.
void note_gaps(const Trace& trace, bool imported, Diagnosis& diagnosis);

}  // namespace collsight
