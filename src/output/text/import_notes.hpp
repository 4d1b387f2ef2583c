// The sentences for what an importer assumed or left out.
#pragma once

#include "trace/import_note.hpp"

namespace collsight {

std::string note_text(const ImportNote& note);

std::vector<std::string> note_texts(const std::vector<ImportNote>& notes);

}  // namespace collsight
