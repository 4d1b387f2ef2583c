// A run as one HTML file that opens offline.
#pragma once

#include <string>
#include <vector>

#include "analysis/diagnose/diagnosis.hpp"
#include "model/measurements.hpp"
#include "trace/trace.hpp"

namespace collsight {

/// The trace and the measurements may be null. The page leaves out the sections that need them.
struct Report {
  std::string title;
  const Diagnosis& diagnosis;
  const Trace* trace = nullptr;
  const Measurements* measurements = nullptr;
};

std::string html_report(const Report& report);
std::string html_report(const std::string& title, const Run& run, const Diagnosis& diagnosis);

}  // namespace collsight
