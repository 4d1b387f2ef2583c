// A diagnosis as metrics for the text-file collector of Prometheus' node exporter.
#pragma once

#include <string>

#include "analysis/diagnose/diagnosis.hpp"

namespace collsight {

std::string prometheus_text(const Diagnosis& diagnosis, const Trace& trace);

}  // namespace collsight
