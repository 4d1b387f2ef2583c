// A live search's notes and phases in words.
#pragma once

#include <string>

#include "workflows/search/search.hpp"

namespace collsight {

std::string search_note_text(const search::SearchNote& note);

/// "racing candidates: all_reduce of 1 MiB".
std::string search_activity_text(search::SearchPhase phase, const search::Batch& batch);

}  // namespace collsight
