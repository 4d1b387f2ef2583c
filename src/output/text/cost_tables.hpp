// What `bench` prints as it plans and fills cost tables.
#pragma once

#include <span>
#include <string>

#include "workflows/campaign/campaign.hpp"
#include "workflows/campaign/table_run.hpp"

namespace collsight {

std::string table_plan_text(const campaign::TablePlan& plan);
std::string table_plan_json(const campaign::TablePlan& plan);

std::string filled_heading();
std::string filled_row_text(const campaign::FilledRow& filled);
/// What follows the rows.
std::string filled_text(const campaign::Filled& filled, const campaign::TableWishes& wishes);
std::string filled_json(const campaign::Filled& filled, const campaign::TablePlan* plan);

std::string campaign_text(const campaign::Campaign& campaign);
std::string round_text(const campaign::CampaignRound& round, const campaign::RoundResult& result);
/// `results` are those of the first rounds.
std::string campaign_json(const campaign::Campaign& campaign, std::span<const campaign::RoundResult> results);

}  // namespace collsight
