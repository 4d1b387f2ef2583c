// What `check`, `record`, `trials` and `predict` print.
#pragma once

#include "analysis/diagnose/speed/slow_pairs.hpp"
#include "analysis/predict/workload.hpp"
#include "workflows/check/check.hpp"
#include "workflows/record/record.hpp"
#include "workflows/trials/score.hpp"

namespace collsight {

/// "4 NCCL 2.28.9 ranks, one on each NVIDIA H100".
std::string placement_text(const launch::Placement& placement);

/// The verdict, then what ran, its speed and where the report is.
std::string check_text(const check::CheckResult& result);

/// A heat map of at most eight rows. With more ranks, a cell shows the worst link of its block.
std::string pairs_text(const PairVerdict& pairs);

std::string recorded_text(const std::filesystem::path& folder, const record::RecordedJob& job);
std::string level_request_text(const std::filesystem::path& folder, const std::string& level);

std::string trials_text(const std::vector<trials::Score>& scores);

std::string prediction_text(const predict::Prediction& prediction);
std::string cost_text(const predict::WorkloadCost& cost);
std::vector<std::string> cost_notes(const predict::WorkloadCost& cost);

}  // namespace collsight
