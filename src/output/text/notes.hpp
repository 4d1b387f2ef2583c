// The words of notes on a run.
#pragma once

#include "analysis/diagnose/diagnosis.hpp"

namespace collsight {

/// What would help depends on what was read, which `diagnosis` says.
std::string note_text(const Note& note, const Diagnosis& diagnosis = {});

/// What an importer assumed or left out.
std::string note_text(const ImportNote& note);
std::vector<std::string> note_texts(const std::vector<ImportNote>& notes);

/// All its notes, those of the importers first.
std::vector<std::string> note_texts(const Diagnosis& diagnosis);

}  // namespace collsight
