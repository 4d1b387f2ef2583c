// The versioned file of measurements: JSON Lines, a header and then one series a line. docs/check.md lists
// the keys.
#pragma once

#include <filesystem>
#include <string_view>

#include "model/measurements.hpp"

namespace collsight {

/// The file's name in a run folder.
constexpr std::string_view kMeasurementsName = "measurements.jsonl";

Measurements read_measurements(const std::filesystem::path& file_or_run_folder);

/// Whether this is a file that begins as measurements do, of any version, or a run folder with one.
bool holds_measurements(const std::filesystem::path& file_or_run_folder);

/// Replaces the file in one step, so a run that rewrites it as it goes always leaves a whole one.
void write_measurements(const std::filesystem::path& file, const Measurements& measurements);

}  // namespace collsight
