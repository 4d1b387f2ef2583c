#include "workflows/lab/tables.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <variant>

#include "base/stats/spread.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"
#include "workflows/lab/known_fields.hpp"
#include "workflows/lab/study.hpp"
#include "workflows/lab/toml_tree.hpp"

namespace collsight::lab {
namespace {

/// Sorts numbers by their value, and before all text.
using SortKey = std::variant<double, std::string_view>;

SortKey sort_key(std::string_view text) {
  const std::optional<double> value = as_number(text);
  return value ? SortKey(*value) : SortKey(text);
}

using Values = std::span<const std::string_view>;
using Numbers = const std::vector<double>&;

std::map<SortKey, std::string> distinct_of(Values values) {
  std::map<SortKey, std::string> distinct;
  for (const std::string_view text : values) distinct.emplace(sort_key(text), text);
  return distinct;
}

std::string list_of(Values values) {
  return joined(transformed(distinct_of(values), [](const auto& each) { return each.second; }), ";");
}

/// The deviation of these numbers themselves, not of a population that they were drawn from.
std::optional<double> cv_percent(Numbers numbers) {
  if (mean(numbers) == 0) return std::nullopt;
  const auto count = static_cast<double>(numbers.size());
  return count == 1 ? 0 : 100 * std::sqrt(variance(numbers) * (count - 1) / count) / mean(numbers);
}

double p95_of(Numbers numbers) { return quantile(numbers, 0.95); }
double least_of(Numbers numbers) { return std::ranges::min(numbers); }
double most_of(Numbers numbers) { return std::ranges::max(numbers); }
double sum_of(Numbers numbers) { return std::accumulate(numbers.begin(), numbers.end(), 0.0); }

/// Of those values that are numbers, if there are any.
template <auto Statistic>
std::string of_numbers(Values values) {
  std::vector<double> numbers;
  for (const std::string_view text : values) {
    if (const std::optional<double> value = as_number(text)) numbers.push_back(*value);
  }
  const std::optional<double> result = numbers.empty() ? std::optional<double>() : Statistic(numbers);
  return result ? number_text(*result) : "";
}

struct NamedFunction {
  std::string_view name;
  StudyColumn::Function function;
};
constexpr auto kFunctions = std::to_array<NamedFunction>({
    {"count", [](Values values) { return std::to_string(values.size()); }},
    {"distinct", [](Values values) { return std::to_string(distinct_of(values).size()); }},
    {"list", list_of},
    {"median", of_numbers<median>},
    {"p95", of_numbers<p95_of>},
    {"cv", of_numbers<cv_percent>},
    {"mean", of_numbers<mean>},
    {"min", of_numbers<least_of>},
    {"max", of_numbers<most_of>},
    {"sum", of_numbers<sum_of>},
});

bool is_constant(const StudyColumn& column) { return column.function == nullptr && as_number(column.source); }

StudyColumn parse_column(const TomlNode& entry, std::string_view text) {
  const std::size_t equals = text.find('=');
  const std::string_view source = trimmed(text.substr(equals == std::string_view::npos ? 0 : equals + 1));
  StudyColumn column{.heading = std::string(trimmed(text.substr(0, equals))), .source = std::string(source)};
  if (const std::size_t open = source.find('('); open != std::string_view::npos && source.ends_with(')')) {
    const std::string_view function = trimmed(source.substr(0, open));
    const auto* found = std::ranges::find(kFunctions, function, &NamedFunction::name);
    if (found == kFunctions.end()) {
      const auto names = transformed(kFunctions, [](const auto& each) { return std::string(each.name); });
      throw entry.error(fmt::format("no function \"{}\"; there are {}", function, joined(names, ", ")));
    }
    column.function = found->function;
    column.source = trimmed(source.substr(open + 1, source.size() - open - 2));
    if (equals == std::string_view::npos)
      column.heading = std::string(function) + (column.source.empty() ? "" : "_" + column.source);
  }
  if (!is_identifier(column.heading)) {
    throw entry.error(
        fmt::format("cannot read the column \"{}\"; write FIELD, HEADING=FIELD or "
                    "HEADING=FUNCTION(FIELD), with commas between",
                    text));
  }
  return column;
}

std::string cell_of(const StudyColumn& column, std::span<const Row* const> group) {
  if (is_constant(column)) return column.source;
  if (column.function == nullptr) return std::string(field(*group.front(), column.source));
  auto values = transformed(group, [&column](const Row* row) { return field(*row, column.source); });
  // Only count() has no field, and it counts all the rows.
  if (!column.source.empty()) std::erase(values, "");
  return column.function(values);
}

auto grouped(const TableShape& shape, const StudyPart& part, std::span<const Row> rows) {
  std::map<std::string_view, double> case_places;
  for (const StudyCase& each : part.cases) case_places.emplace(each.name, case_places.size());
  std::map<std::vector<SortKey>, std::vector<const Row*>> by_key;
  for (const Row& row : rows) {
    std::vector<SortKey> key;
    for (const StudyColumn& column : shape.columns) {
      if (column.function != nullptr) continue;
      const std::string_view text = field(row, column.source);
      key.push_back(column.source == "case" ? SortKey(case_places[text]) : sort_key(text));
    }
    by_key[key].push_back(&row);
  }
  return by_key;
}

}  // namespace

TableShape parse_table(const TomlNode& entry, const KnownFields& known) {
  if (!is_plain_name(entry.key) || !entry.key.ends_with(".csv"))
    throw entry.error("name a table as a file, in quotes: \"times.csv\" = \"case, total_us\"");
  TableShape shape{.file = entry.key};
  std::set<std::string> headings;
  for (const TomlNode& item : entry.items()) {
    for (const std::string_view text : split(item.text(), ',')) {
      if (trimmed(text).empty()) continue;
      const StudyColumn& column = shape.columns.emplace_back(parse_column(item, trimmed(text)));
      if (!headings.insert(column.heading).second) throw item.error("two columns are " + column.heading);
      shape.of_threads |= KnownFields::is_of_threads(column.source);
    }
  }
  if (shape.columns.empty()) throw entry.error("it has no column");
  for (const StudyColumn& column : shape.columns) {
    const bool counts_rows = column.function == kFunctions.front().function && column.source.empty();
    if (!is_constant(column) && !counts_rows) known.require(entry, column.source, shape.of_threads);
  }
  return shape;
}

std::vector<TableShape> usual_tables(const StudyPart& part, const KnownFields& known) {
  std::vector<std::string> all{"case"};
  const auto add = [&](const std::string& name) {
    if (known.has(name) && std::ranges::count(all, name) == 0) all.push_back(name);
  };
  for (const auto& [name, level] : part.cases.front().factors) add(name);
  for (const char* name : {"replicate", "cycle", "size_bytes", "bytes", "iterations", "host_us", "total_us",
                           "time_us", "algbw_GBs", "busbw_GBs", "correct"}) {
    add(name);
  }
  for (const StudyCase& each : part.cases) {
    for (const auto& [name, pattern] : each.setup.metrics) add(name);
  }
  for (const char* name : {"send_calls", "recv_calls", "delayed_calls", "target_threads", "target_masks",
                           "pin_verified", "burner", "range_us", "gpu_ops", "nccl_kernels", "top_calls",
                           "why_verdict", "why_cause", "why_rank"}) {
    add(name);
  }
  std::vector<TableShape> tables;
  const auto make = [&](const char* ending, const std::string& columns) {
    tables.push_back(
        parse_table({.kind = TomlNode::ValueType::text, .key = part.name + ending, .value = columns}, known));
  };
  make("_measurements.csv", joined(all, ","));
  make("_summary.csv", fmt::format("case, {0}samples=count(), median({1}), p95({1}), cv_percent=cv({1})",
                                   known.has("size_bytes") ? "size_bytes, " : "", part.response));
  if (known.has_for_threads("tid")) {
    make("_threads.csv",
         "case, thread_name, threads=distinct(tid), cpus_allowed_list, observed_cpus=list(observed_cpu)");
  }
  return tables;
}

StudyTable fill_table(const TableShape& shape, const StudyPart& part, std::span<const Row> rows) {
  StudyTable table{.file = shape.file, .headings = transformed(shape.columns, &StudyColumn::heading)};
  const auto add = [&](std::span<const Row* const> group) {
    table.rows.push_back(
        transformed(shape.columns, [group](auto& column) { return cell_of(column, group); }));
  };
  table.groups = std::ranges::any_of(shape.columns, &StudyColumn::function);
  if (table.groups) {
    for (const auto& [key, group] : grouped(shape, part, rows)) add(group);
  } else {
    for (const Row& row : rows) add(std::array{&row});
  }
  return table;
}

}  // namespace collsight::lab
