#include "workflows/lab/checks.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "workflows/lab/known_fields.hpp"
#include "workflows/lab/run.hpp"
#include "workflows/lab/toml_tree.hpp"

namespace collsight::lab {
namespace {

Condition parse_condition(const TomlNode& node, const KnownFields& known) {
  const std::string_view text = trimmed(node.text());
  const std::size_t begin = std::min(text.find_first_of("<>=!"), text.size());
  const std::size_t end = std::min(text.find_first_not_of("<>=!", begin), text.size());
  const std::string_view right = trimmed(text.substr(end));
  Condition condition{.text = std::string(text),
                      .field = std::string(trimmed(text.substr(0, begin))),
                      .relation = std::string(text.substr(begin, end - begin))};
  const bool equates = condition.relation == "==" || condition.relation == "!=";
  const bool orders = std::set<std::string>{"<", "<=", ">", ">="}.contains(condition.relation);
  const bool quoted = right.size() > 1 && right.starts_with('\'') && right.ends_with('\'');
  if (right.empty() || !(equates || (orders && !quoted))) {
    throw node.error(fmt::format(
        R"(cannot read "{}"; write it as "wrong == 0", "target_threads >= 2 * ranks" or "why_cause == 'hang'")",
        text));
  }
  known.require(node, condition.field);
  if (quoted) {
    condition.literal = right.substr(1, right.size() - 2);
    return condition;
  }
  for (const std::string_view term : split(right, '*')) {
    if (!as_number(trimmed(term))) known.require(node, trimmed(term));
    condition.product.emplace_back(trimmed(term));
  }
  return condition;
}

void read_check_key(Check& check, const TomlNode& entry, const StudyPart& part, const KnownFields& known) {
  if (entry.key == "log") {
    check.log = entry.text();
  } else if (entry.key == "thread") {
    known.require(entry, "thread_name", true);
    check.thread = entry.text();
  } else if (entry.key == "expect") {
    for (const TomlNode& item : entry.items()) check.conditions.push_back(parse_condition(item, known));
  } else if (entry.key == "cases") {
    for (const TomlNode& item : entry.items()) {
      if (std::ranges::count(part.cases, item.scalar(), &StudyCase::name) == 0)
        throw item.error(fmt::format("the part {} has no case \"{}\"", part.name, item.value));
      check.cases.insert(item.value);
    }
  } else {
    throw entry.error("unknown key; a check has expect, log, thread and cases");
  }
}

std::optional<std::string> unmet(const Condition& condition, const Row& row) {
  const std::string_view text = field(row, condition.field);
  if (text.empty()) return condition.field + " is unknown";
  std::string found = fmt::format("{} is {}", condition.field, text);
  if (condition.product.empty())
    return (text == condition.literal) == (condition.relation == "==") ? std::nullopt : std::optional(found);
  double bound = 1;
  for (const std::string& term : condition.product) {
    const std::optional<double> factor = as_number(term) ? as_number(term) : number(row, term);
    if (!factor) return term + " is unknown";
    bound *= *factor;
  }
  const std::optional<double> value = as_number(text);
  if (!value) return found;
  const std::string& relation = condition.relation;
  const bool holds = *value == bound ? relation.ends_with('=') && relation != "!="
                                     : relation == "!=" || relation[0] == (*value < bound ? '<' : '>');
  return holds ? std::nullopt : std::optional(found);
}

}  // namespace

Check parse_check(const TomlNode& entry, const StudyPart& part, const KnownFields& known) {
  if (!is_identifier(entry.key)) throw entry.error("a check's name has only letters, digits and _");
  Check check{.name = entry.key};
  if (entry.kind == TomlNode::ValueType::table) {
    for (const TomlNode& key : entry.entries()) read_check_key(check, key, part, known);
  } else {
    for (const TomlNode& item : entry.items()) check.conditions.push_back(parse_condition(item, known));
  }
  if (demand_of(check).empty()) throw entry.error("it could never fail; give it expect, log or thread");
  return check;
}

std::string demand_of(const Check& check) {
  std::vector<std::string> demands;
  if (!check.log.empty()) demands.push_back(fmt::format("the log has \"{}\"", check.log));
  if (!check.thread.empty()) demands.push_back(fmt::format("a thread is named \"{}…\"", check.thread));
  for (const Condition& condition : check.conditions) demands.push_back(condition.text);
  return joined(demands, " and ");
}

std::optional<std::string> breach_of(const Check& check, const RunResult& run,
                                     const std::filesystem::path& folder) {
  if (!check.log.empty() && !find_in_logs(folder, check.log))
    return fmt::format("the log lacks \"{}\"", check.log);
  const auto is_named = [&check](const Row& row) {
    return field(row, "thread_name").starts_with(check.thread);
  };
  if (!check.thread.empty() && std::ranges::none_of(run.threads, is_named))
    return fmt::format("no thread is named \"{}…\"", check.thread);
  for (const Condition& condition : check.conditions) {
    if (run.measurements.empty()) return "it measured nothing";
    for (const Row& row : run.measurements) {
      if (std::optional<std::string> breach = unmet(condition, row)) return breach;
    }
  }
  return std::nullopt;
}

}  // namespace collsight::lab
