#include "workflows/lab/cases.hpp"

#include <algorithm>

#include "base/spelling.hpp"
#include "base/text.hpp"

namespace collsight::lab {
namespace {

bool is_variable(std::string_view key) { return !key.empty() && key[0] >= 'A' && key[0] <= 'Z'; }

/// In a case or a factor, a key that begins with a capital is an environment variable.
void apply_to_case(Setup& setup, const TomlNode& entry) {
  if (is_variable(entry.key)) return apply_variable(setup, entry);
  if (!apply_key(setup, entry)) throw unknown_key(entry);
}

void require_few(const TomlNode& node, std::size_t cases) {
  if (cases == 0) throw node.error("it is empty");
  if (cases > kMostCases) throw node.error(fmt::format("{} cases; a study may have {}", cases, kMostCases));
}

std::vector<StudyCase> named_cases(const TomlNode& table, const Setup& shared) {
  require_few(table, table.entries().size());
  std::vector<StudyCase> cases;
  for (const TomlNode& entry : table.entries()) {
    if (entry.key.empty() || printable(entry.key) != entry.key)
      throw entry.error("a case needs a plain name");
    StudyCase& made = cases.emplace_back(StudyCase{.name = entry.key, .setup = shared});
    for (const TomlNode& key : entry.entries()) apply_to_case(made.setup, key);
  }
  return cases;
}

std::string level_name(const TomlNode& level) {
  if (is_variable(level.key) && level.kind == TomlNode::ValueType::flag) return "unset";
  return level.scalar().empty() ? "empty" : printable(level.scalar());
}

/// The cases of a lone factor are named by their levels, and others as "size=1M ranks=2".
std::vector<StudyCase> crossed(const std::vector<StudyCase>& cases, const TomlNode& factor, bool lone) {
  require_few(factor, cases.size() * factor.items().size());
  std::set<std::string> levels;
  for (const TomlNode& level : factor.items()) {
    if (!levels.insert(level_name(level)).second) throw level.error(level_name(level) + " is there twice");
  }
  std::vector<StudyCase> all;
  for (const StudyCase& each : cases) {
    for (const TomlNode& level : factor.items()) {
      StudyCase& made = all.emplace_back(each);
      apply_to_case(made.setup, level);
      made.factors[factor.key] = level_name(level);
      made.name += (made.name.empty() ? "" : " ") + (lone ? "" : factor.key + "=") + level_name(level);
    }
  }
  return all;
}

}  // namespace

std::vector<StudyCase> read_cases(const TomlNode& part, const Setup& shared) {
  const TomlNode* named = part.find("cases");
  std::vector<StudyCase> cases =
      named != nullptr ? named_cases(*named, shared) : std::vector{StudyCase{.setup = shared}};
  if (const TomlNode* factors = part.find("factors")) {
    for (const TomlNode& factor : factors->entries())
      cases = crossed(cases, factor, named == nullptr && factors->entries().size() == 1);
  }
  if (cases.front().name.empty()) cases.front().name = "default";
  // The socket probe is in all the cases or in none, so that it is no hidden factor.
  const bool delays =
      std::ranges::any_of(cases, [](const StudyCase& each) { return each.setup.delay_us.has_value(); });
  for (StudyCase& each : cases) {
    if (delays && !each.setup.delay_us) each.setup.delay_us = 0;
    validate(each.setup);
  }
  return cases;
}

Error unknown_key(const TomlNode& entry, std::span<const std::string_view> others) {
  constexpr std::size_t kMostEdits = 2;
  std::vector<std::string> keys = setup_keys();
  keys.insert(keys.begin(), others.begin(), others.end());
  const std::string typed = lowered(entry.key);
  const std::string nearest =
      std::ranges::min(keys, {}, [&typed](const std::string& key) { return edits_between(typed, key); });
  if (edits_between(typed, nearest) <= kMostEdits)
    return entry.error("unknown key; did you mean " + nearest + "?");
  if (is_variable(entry.key))
    return entry.error("unknown key; a variable is set as environment." + entry.key);
  return entry.error("unknown key; here there are " + joined(keys, ", "));
}

}  // namespace collsight::lab
