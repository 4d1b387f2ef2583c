// Named values: what a run yields.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "probes/format/fields.hpp"

namespace collsight::lab {

/// An unknown value has no field.
using Row = format::Fields;
using format::field;

/// Empty unless the field is a finite number.
std::optional<double> number(const Row& row, std::string_view name);
std::optional<double> as_number(std::string_view text);

/// A count as a whole number, and all else with three decimals, or more for three digits of a small value.
std::string number_text(double value);

/// A line for each row, with tabs between its `name=value` fields.
void write_rows(const std::filesystem::path& file, std::span<const Row> rows);
std::vector<Row> read_rows(const std::filesystem::path& file);

}  // namespace collsight::lab
