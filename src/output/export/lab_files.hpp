// The files of a study: its CSV tables, manifest.txt, summary.md and report.html.
#pragma once

#include "workflows/lab/results.hpp"

namespace collsight {

void write_lab_files(const lab::Results& results);

}  // namespace collsight
