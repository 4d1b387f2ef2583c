#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "workflows/lab/known_fields.hpp"
#include "workflows/lab/study.hpp"
#include "workflows/lab/tables.hpp"
#include "workflows/lab/toml_tree.hpp"

namespace collsight::lab {
namespace {

/// In the order of `Column::Kind`, from `count`.
constexpr std::array<std::string_view, 10> kFunctions{"count", "distinct", "list", "median", "p95",
                                                      "cv",    "mean",     "min",  "max",    "sum"};

StudyColumn parse_column(const Node& entry, std::string_view text) {
  const std::size_t equals = text.find('=');
  const std::string_view source = trimmed(text.substr(equals == std::string_view::npos ? 0 : equals + 1));
  StudyColumn column{.heading = std::string(trimmed(text.substr(0, equals))), .source = std::string(source)};
  if (as_number(source)) column.kind = StudyColumn::Kind::constant;
  if (const std::size_t open = source.find('('); open != std::string_view::npos && source.ends_with(')')) {
    const std::string_view function = trimmed(source.substr(0, open));
    const auto* found = std::ranges::find(kFunctions, function);
    if (found == kFunctions.end()) {
      throw entry.error(
          fmt::format("no function \"{}\"; there are {}", function,
                      joined(std::vector<std::string>(kFunctions.begin(), kFunctions.end()), ", ")));
    }
    column.kind = static_cast<StudyColumn::Kind>(static_cast<int>(StudyColumn::Kind::count) +
                                                 (found - kFunctions.begin()));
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

}  // namespace

bool TableShape::groups() const {
  return std::ranges::any_of(columns,
                             [](const StudyColumn& each) { return each.kind >= StudyColumn::Kind::count; });
}

TableShape parse_table(const Node& entry, const KnownFields& known) {
  if (!is_plain_name(entry.key) || !entry.key.ends_with(".csv"))
    throw entry.error("name a table as a file, in quotes: \"times.csv\" = \"case, total_us\"");
  TableShape shape{.file = entry.key};
  std::set<std::string> headings;
  for (const Node& item : entry.items()) {
    for (const std::string_view text : split(item.text(), ',')) {
      if (trimmed(text).empty()) continue;
      const StudyColumn& column = shape.columns.emplace_back(parse_column(item, trimmed(text)));
      if (!headings.insert(column.heading).second) throw item.error("two columns are " + column.heading);
      shape.of_threads |= KnownFields::is_of_threads(column.source);
    }
  }
  if (shape.columns.empty()) throw entry.error("it has no column");
  for (const StudyColumn& column : shape.columns) {
    const bool counts_rows = column.kind == StudyColumn::Kind::count && column.source.empty();
    if (column.kind != StudyColumn::Kind::constant && !counts_rows)
      known.require(entry, column.source, shape.of_threads);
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
        parse_table({.kind = Node::Kind::text, .key = part.name + ending, .value = columns}, known));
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

}  // namespace collsight::lab
