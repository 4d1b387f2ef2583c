#include "analysis/compare/differences.hpp"

#include <set>

#include "base/text.hpp"

namespace collsight::compare {
namespace {

/// These differ between any two runs.
bool names_the_run(std::string_view name) {
  return name == "NCCL_HOSTID" || name == "NCCL_COMM_ID" || name == "NCCL_DEBUG_FILE";
}

std::optional<std::string> setting_of(std::span<const ComparedRun> runs, const std::string& name) {
  std::set<std::string> values;
  for (const ComparedRun& run : runs) {
    const auto found = run.measurements.setup.find(name);
    if (found != run.measurements.setup.end()) values.insert(found->second);
  }
  if (values.empty()) return std::nullopt;
  return joined(std::vector(values.begin(), values.end()), " | ");
}

}  // namespace

std::vector<Difference> differing_settings(std::span<const ComparedRun> before,
                                           std::span<const ComparedRun> after) {
  std::set<std::string> names;
  for (const std::span<const ComparedRun> side : {before, after}) {
    for (const ComparedRun& run : side) {
      for (const auto& setting : run.measurements.setup) names.insert(setting.first);
    }
  }
  std::vector<Difference> differences;
  for (const std::string& name : names) {
    Difference difference{name, setting_of(before, name), setting_of(after, name)};
    if (difference.before != difference.after && !names_the_run(name))
      differences.push_back(std::move(difference));
  }
  return differences;
}

}  // namespace collsight::compare
