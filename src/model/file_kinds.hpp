// How collsight knows its own earlier outputs, which alone it replaces.
#pragma once

#include "base/output_file.hpp"

namespace collsight {

constexpr FileKind kPageFile{"a report", ".html .htm", "<!doctype html>", "<footer>Made by collsight "};
constexpr FileKind kMeasurementsFile{"measurements", ".jsonl .json .ndjson",
                                     R"({"schema":"collsight.measurements/)"};
constexpr FileKind kVerdictFile{"a verdict", ".json", R"({"schema":"collsight.check/)"};
constexpr FileKind kMetricsFile{"metrics", ".prom", "# HELP collsight_"};

}  // namespace collsight
