// What each command prints with --json, as one line. The command's page in docs/ lists the keys.
#pragma once

#include "analysis/explain/explanation.hpp"
#include "output/json/json.hpp"
#include "output/text/commands.hpp"
#include "output/text/comparison.hpp"
#include "output/text/tuning.hpp"
#include "workflows/bench/bench_run.hpp"
#include "workflows/campaign/campaign.hpp"
#include "workflows/campaign/table_run.hpp"
#include "workflows/check/check.hpp"
#include "workflows/check/doctor.hpp"
#include "workflows/lab/results.hpp"
#include "workflows/trials/score.hpp"

namespace collsight {

std::string check_json(const check::CheckResult& result);
std::string doctor_json(const check::Inventory& inventory);
std::string comparison_json(const compare::Comparison& comparison, const ComparedSides& sides);
std::string explanation_json(const Explanation& explanation);
std::string prediction_json(const predict::Prediction& prediction);
std::string cost_json(const predict::WorkloadCost& cost);
std::string trials_json_line(const std::vector<trials::Score>& scores);
std::string tuning_json(const TuningView& view);
std::string lab_json_line(const lab::Results& results);
/// Which the study's page has too.
Json lab_part_json(const lab::PartResults& part);
std::string bench_json(const measure::BenchRun& run);

/// The file of nccl-tests' -J. `arguments` are the program's.
std::string nccl_tests_json(const measure::BenchRun& run, const std::vector<std::string_view>& arguments);

/// Either may be null: a dry run fills nothing, and profiles have no plan.
std::string cost_tables_json(const campaign::TablePlan* plan, const campaign::Filled* filled);
std::string campaign_json(const campaign::Campaign& campaign);

}  // namespace collsight
