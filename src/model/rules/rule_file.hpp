// The text of a rule file: one rule a line, in the format of NVIDIA's example tuner.
#pragma once

#include <vector>

#include "model/rules/rule.hpp"

namespace collsight::rules {

constexpr Bytes kLargestRuleFile = Bytes{16} << 20U;

constexpr std::string_view kRuleFields =
    "collective_type,min_bytes,max_bytes,algorithm,protocol,channels,nNodes,nRanks,numPipeOps,regBuff";

struct BadLine {
  std::size_t line = 0;
  std::string cause;
};

struct RuleFile {
  std::vector<Rule> rules;
  std::vector<BadLine> bad_lines;  ///< The first hundred.
  std::size_t all_bad_lines = 0;
};

/// Also reads what an editor or a spreadsheet makes of such a file.
RuleFile parse_rules(std::string_view text);

/// Its line, without the end.
std::string show_rule(const Rule& rule);
/// Their lines, each with its end.
std::string show_rules(std::span<const Rule> rules);

/// 16 hex digits, or "none" for no rules. Comments and spelling do not change it.
std::string digest(std::span<const Rule> rules);

}  // namespace collsight::rules
