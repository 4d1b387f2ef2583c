#include "workflows/lab/tables.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <variant>

#include "base/stats/spread.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "workflows/lab/study.hpp"

namespace collsight::lab {
namespace {

/// Sorts numbers by their value, and before all text.
using SortKey = std::variant<double, std::string_view>;

SortKey sort_key(std::string_view text) {
  const std::optional<double> value = as_number(text);
  return value ? SortKey(*value) : SortKey(text);
}

std::optional<double> statistic(StudyColumn::Kind kind, const std::vector<double>& values) {
  if (values.empty()) return std::nullopt;
  const auto count = static_cast<double>(values.size());
  switch (kind) {
    case StudyColumn::Kind::median:
      return median(values);
    case StudyColumn::Kind::p95:
      return quantile(values, 0.95);
    case StudyColumn::Kind::cv:
      if (mean(values) == 0) return std::nullopt;
      // The deviation of these values themselves, not of a population that they were drawn from.
      return count == 1 ? 0 : 100 * std::sqrt(variance(values) * (count - 1) / count) / mean(values);
    case StudyColumn::Kind::mean:
      return mean(values);
    case StudyColumn::Kind::min:
      return std::ranges::min(values);
    case StudyColumn::Kind::max:
      return std::ranges::max(values);
    default:
      return std::accumulate(values.begin(), values.end(), 0.0);
  }
}

std::string cell_of(const StudyColumn& column, std::span<const Row* const> group) {
  if (column.kind == StudyColumn::Kind::constant) return column.source;
  if (column.kind == StudyColumn::Kind::field) return std::string(field(*group.front(), column.source));
  std::map<SortKey, std::string> distinct;
  std::vector<double> values;
  std::size_t known = 0;
  for (const Row* row : group) {
    const std::string_view text = field(*row, column.source);
    if (text.empty()) continue;
    ++known;
    distinct.emplace(sort_key(text), text);
    if (const std::optional<double> value = as_number(text)) values.push_back(*value);
  }
  if (column.kind == StudyColumn::Kind::count)
    return std::to_string(column.source.empty() ? group.size() : known);
  if (column.kind == StudyColumn::Kind::distinct) return std::to_string(distinct.size());
  if (column.kind == StudyColumn::Kind::list) {
    std::string list;
    for (const auto& [key, text] : distinct) list += (list.empty() ? "" : ";") + text;
    return list;
  }
  const std::optional<double> value = statistic(column.kind, values);
  return value ? number_text(*value) : "";
}

std::vector<std::vector<const Row*>> grouped(const TableShape& shape, const StudyPart& part,
                                             std::span<const Row> rows) {
  std::map<std::string_view, double> case_places;
  for (const StudyCase& each : part.cases) case_places.emplace(each.name, case_places.size());
  std::map<std::vector<SortKey>, std::vector<const Row*>> by_key;
  for (const Row& row : rows) {
    std::vector<SortKey> key;
    for (const StudyColumn& column : shape.columns) {
      if (column.kind != StudyColumn::Kind::field) continue;
      const std::string_view text = field(row, column.source);
      key.push_back(column.source == "case" ? SortKey(case_places[text]) : sort_key(text));
    }
    by_key[key].push_back(&row);
  }
  std::vector<std::vector<const Row*>> groups;
  for (auto& [key, group] : by_key) groups.push_back(std::move(group));
  return groups;
}

}  // namespace

StudyTable fill_table(const TableShape& shape, const StudyPart& part, std::span<const Row> rows) {
  StudyTable table{.file = shape.file, .groups = shape.groups()};
  for (const StudyColumn& column : shape.columns) table.headings.push_back(column.heading);
  const auto add = [&](std::span<const Row* const> group) {
    std::vector<std::string>& cells = table.rows.emplace_back();
    for (const StudyColumn& column : shape.columns) cells.push_back(cell_of(column, group));
  };
  if (table.groups) {
    std::ranges::for_each(grouped(shape, part, rows), add);
  } else {
    for (const Row& row : rows) add(std::array{&row});
  }
  return table;
}

}  // namespace collsight::lab
