// Tries the driver or a library on behalf of `launch::survey_machine`.
#pragma once

#include "launch/survey.hpp"
#include "worker/worker.hpp"

namespace collsight::bench {

void run_survey(const launch::SurveyTask& task, OwnRanks& ranks);

}  // namespace collsight::bench
