// A diagnosis as JSON. docs/findings.md lists the keys.
#pragma once

#include "analysis/diagnose/diagnosis.hpp"
#include "output/json/json.hpp"

namespace collsight {

/// With its words and the numbers behind them. docs/findings.md lists the keys.
Json finding_json(const Finding& finding);
Json expected_json(const ExpectedSpeed& speed);
Json survey_json(const HostSurvey& survey);
Json breakdown_json(const Breakdown& breakdown);
Json iterations_json(const Diagnosis& diagnosis);
Json fixes_json(const Diagnosis& diagnosis);
Json budget_json(const Budget& budget);
Json rank_json(const RankSummary& rank);
Json link_json(const LinkSummary& link);
Json clock_json(const HostClock& clock);
Json collective_json(const CollectiveSummary& collective);

/// `kind` is the command that prints it, for `schema`.
Json diagnosis_json(const Diagnosis& diagnosis, std::string_view kind);

Json pairs_json(const PairVerdict& pairs);

}  // namespace collsight
