// A study's plan, progress and results in words, for the terminal, summary.md and the report.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "output/text/columns.hpp"
#include "workflows/lab/results.hpp"

namespace collsight {

/// In the study's folder.
constexpr const char* kLabReport = "report.html";

enum class LabDigits : std::uint8_t { exact, rounded };

/// "All 47 runs ended well, and all 9 checks pass."
std::string lab_verdict(const lab::Results& results);
/// Where it ran, and what that allows one to conclude.
std::string lab_setting(const lab::Results& results);
std::string failure_text(const lab::FailedRun& run);
std::string in_one_line(std::string text);

TextRows check_rows(const lab::Results& results);
TextRows effect_rows(const lab::PartResults& part, LabDigits digits);

/// All of it for the terminal. The last line is `run_dir=PATH`.
std::string lab_text(const lab::Results& results);

std::string shipped_studies_text();
/// A line for each run.
std::string lab_plan_text(std::span<const lab::Replicate> runs);
/// "[12/47] delay 20, replicate 1; about 3 min 10 s left".
std::string lab_progress_line(const lab::Replicate& run, std::size_t number, std::size_t runs,
                              std::optional<Nanos> left);

}  // namespace collsight
