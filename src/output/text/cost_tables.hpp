// What `bench` prints as it plans and fills cost tables.
#pragma once

#include <string>

#include "workflows/campaign/campaign.hpp"
#include "workflows/campaign/table_run.hpp"

namespace collsight {

std::string table_plan_text(const campaign::TablePlan& plan);

std::string filled_heading();
std::string filled_row_text(const campaign::FilledRow& filled);
/// What follows the rows.
std::string filled_text(const campaign::Filled& filled, const campaign::TableWishes& wishes);

std::string campaign_text(const campaign::Campaign& campaign);
std::string round_text(const campaign::CampaignRound& round);

}  // namespace collsight
