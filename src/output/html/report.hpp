// A run as one HTML file that opens offline.
#pragma once

#include <string>
#include <vector>

#include "analysis/diagnose/diagnosis.hpp"
#include "model/measurements.hpp"
#include "trace/trace.hpp"

namespace collsight {

namespace check {
struct PairVerdict;
}

/// Any of the three sources may be null. The page leaves out the sections that need it.
struct Report {
  std::string title;
  const Diagnosis* diagnosis = nullptr;
  const Trace* trace = nullptr;
  const Measurements* measurements = nullptr;
  std::vector<std::string> notes;  ///< Shown with the verdict, beside the diagnosis's own.
  const check::PairVerdict* pairs = nullptr;
};

std::string html_report(const Report& report);

}  // namespace collsight
