// A finding as JSON, with its words and the numbers behind them. docs/findings.md lists the keys.
#pragma once

#include "model/finding.hpp"
#include "output/json/json.hpp"

namespace collsight {

Json finding_json(const Finding& finding);

}  // namespace collsight
