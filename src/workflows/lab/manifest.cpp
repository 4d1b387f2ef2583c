#include "workflows/lab/manifest.hpp"

#include <algorithm>
#include <array>

#include "workflows/lab/results.hpp"

namespace collsight::lab {
namespace {

constexpr auto kOpeningKeys =
    std::to_array<std::string_view>({"experiment", "run_id", "timestamp_utc", "hostname"});
constexpr auto kClosingKeys = std::to_array<std::string_view>(
    {"nccl_runtime", "nccl_source_commit", "runs_planned", "runs_completed", "runs_failed", "backend",
     "library", "ranks", "gpu", "share_gpu", "allowed_cpus", "samples", "cycles", "fresh", "nccl_library",
     "ld_library_path", "kept_variables", "collsight"});

}  // namespace

std::vector<std::pair<std::string, std::string>> manifest_of(const Results& results) {
  Row facts = results.facts;
  facts.insert({{"experiment", results.study->name},
                {"runs_planned", std::to_string(results.planned)},
                {"runs_completed", std::to_string(results.completed)},
                {"runs_failed", std::to_string(results.failures.size())},
                {"collsight", COLLSIGHT_VERSION}});
  std::vector<std::pair<std::string, std::string>> lines;
  const auto add_known = [&](std::string_view key) {
    if (facts.contains(key)) lines.emplace_back(key, field(facts, key));
  };
  std::ranges::for_each(kOpeningKeys, add_known);
  for (const PartResults& part : results.parts)
    lines.emplace_back(part.part->counted_as, std::to_string(part.tables.front().rows.size()));
  for (const AcceptanceResult& check : results.checks) lines.emplace_back(check.name, name(check.status()));
  std::ranges::for_each(kClosingKeys, add_known);
  return lines;
}

bool is_manifest_key(std::string_view key) {
  return std::ranges::count(kOpeningKeys, key) + std::ranges::count(kClosingKeys, key) > 0;
}

}  // namespace collsight::lab
