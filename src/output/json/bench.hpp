// What `bench` writes as JSON, each as one line.
#pragma once

#include "workflows/bench/bench_run.hpp"
#include "workflows/campaign/campaign.hpp"
#include "workflows/campaign/table_run.hpp"

namespace collsight {

std::string bench_json(const measure::BenchRun& run);

/// The file of nccl-tests' -J. `arguments` are the program's.
std::string nccl_tests_json(const measure::BenchRun& run, const std::vector<std::string_view>& arguments);

/// Either may be null: a dry run fills nothing, and profiles have no plan.
std::string cost_tables_json(const campaign::TablePlan* plan, const campaign::Filled* filled);
std::string campaign_json(const campaign::Campaign& campaign);

}  // namespace collsight
