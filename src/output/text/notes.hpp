// The words of notes on a run.
#pragma once

#include "analysis/diagnose/diagnosis.hpp"

namespace collsight {

/// What would help depends on what was read, which `diagnosis` says.
std::string note_text(const Note& note, const Diagnosis& diagnosis = {});

/// All its notes, those of the importers first.
std::vector<std::string> note_texts(const Diagnosis& diagnosis);

}  // namespace collsight
