// A part's cases: each that it names, at each combination of its factors' levels.
#pragma once

#include <vector>

#include "workflows/lab/study.hpp"
#include "workflows/lab/toml_tree.hpp"

namespace collsight::lab {

constexpr std::size_t kMostCases = 1000;

/// `part` is the part's table, and `shared` what all its cases have.
std::vector<StudyCase> read_cases(const TomlNode& part, const Setup& shared);

/// Says which key was perhaps meant, among a setup's and `others`.
Error unknown_key(const TomlNode& entry, std::span<const std::string_view> others = {});

}  // namespace collsight::lab
