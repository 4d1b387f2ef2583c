// A diagnosis as JSON. docs/why.md lists the keys.
#pragma once

#include "analysis/diagnose/diagnosis.hpp"
#include "output/json/json.hpp"

namespace collsight {

Json budget_json(const Budget& budget);
Json collective_json(const CollectiveSummary& collective);

/// `kind` is the command that prints it, for `schema`.
Json diagnosis_json(const Diagnosis& diagnosis, std::string_view kind);

Json pairs_json(const PairVerdict& pairs);

}  // namespace collsight
