// A plan as a worker's arguments: "stage" begins a stage, and all others are "key=value".
#include <algorithm>
#include <type_traits>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "worker/plan.hpp"

namespace collsight::bench {
namespace {

constexpr const char* kOnlyAWorker = "this program is a worker that collsight starts";
constexpr Bytes kLargestPlan = Bytes{256} << 20U;

/// Calls `visit(key, member)` for every member of a stage.
template <class AnyStage, class Visit>
void each_member(AnyStage& stage, Visit visit) {
  visit("collectives", stage.collectives);
  visit("sizes", stage.sizes);
  visit("types", stage.types);
  visit("reductions", stage.reductions);
  visit("roots", stage.roots);
  visit("out_of_place", stage.out_of_place);
  visit("in_place", stage.in_place);
  visit("cycles", stage.cycles);
  visit("as_nccl_tests", stage.as_nccl_tests);
  visit("spread", stage.traffic.spread);
  visit("matrix", stage.traffic.matrix);
  visit("groups", stage.groups);
  visit("tier", stage.tier);
  auto& method = stage.method;
  visit("timing", method.timing);
  visit("blocking", method.blocking);
  visit("over_ranks", method.over_ranks);
  visit("warm_ups", method.warm_ups);
  visit("iterations", method.iterations);
  visit("grouped", method.grouped);
  visit("graph_launches", method.graph_launches);
  visit("precision", method.precision);
  visit("fewest_samples", method.fewest_samples);
  visit("most_samples", method.most_samples);
  visit("series_time", method.series_time);
  visit("single_calls", method.single_calls);
  visit("dispatch", method.dispatch);
  visit("checks", method.checks);
  visit("unalign", method.unalign);
  visit("rotates", method.rotates);
  visit("memory", method.memory);
  visit("diagnosed", method.diagnosed);
}

template <class Value>
concept List = requires(Value list) {
  list.emplace_back();
};

template <List Values>
constexpr char kSeparator = List<typename Values::value_type> ? ';' : ',';

template <class Value>
std::string value_text(const Value& value) {
  if constexpr (List<Value>) {
    std::string text;
    for (const auto& one : value) text += value_text(one) + kSeparator<Value>;
    return text;
  } else if constexpr (std::is_same_v<Value, std::optional<int>>) {
    return value ? value_text(*value) : "";
  } else if constexpr (std::is_same_v<Value, Nanos>) {
    return value_text(value.count());
  } else if constexpr (sizeof(Value) == 1) {
    return value_text(static_cast<int>(value));
  } else {
    return fmt::format("{}", value);
  }
}

template <class Value>
Value value_from(std::string_view text) {
  if constexpr (List<Value>) {
    Value values;
    for (const std::string_view one : split(text, kSeparator<Value>)) {
      if (!one.empty()) values.push_back(value_from<typename Value::value_type>(one));
    }
    return values;
  } else if constexpr (std::is_same_v<Value, std::optional<int>>) {
    return to_number<int>(text);
  } else if constexpr (std::is_same_v<Value, Nanos>) {
    return Nanos{value_from<std::int64_t>(text)};
  } else if constexpr (sizeof(Value) == 1) {
    return static_cast<Value>(value_from<int>(text));
  } else {
    if (const std::optional<Value> number = to_number<Value>(text)) return *number;
    throw Error("\"{}\" is not a number; {}", text, kOnlyAWorker);
  }
}

bool read_member(SweepSpec& stage, std::string_view key, std::string_view text) {
  bool known = false;
  each_member(stage, [&]<class Value>(std::string_view name, Value& member) {
    if (name != key) return;
    member = value_from<Value>(text);
    known = true;
  });
  return known;
}

void read_argument(Plan& plan, std::string_view argument) {
  const std::string_view key = argument.substr(0, argument.find('='));
  const std::string_view value = argument.substr(std::min(argument.size(), key.size() + 1));
  if (key == "measurements") {
    plan.measurements = value;
  } else if (key == "progress") {
    plan.progress = value;
  } else if (key == "time_limit_ns") {
    plan.time_limit = value_from<Nanos>(value);
  } else if (key == "fault") {
    plan.faults.push_back(parse_fault(value));
  } else if (key == "stage") {
    plan.stages.emplace_back();
  } else if (plan.stages.empty() || !read_member(plan.stages.back(), key, value)) {
    throw Error("unknown argument \"{}\"; {}", argument, kOnlyAWorker);
  }
}

}  // namespace

std::vector<std::string> to_arguments(const Plan& plan) {
  std::vector<std::string> arguments{"measurements=" + plan.measurements.string(),
                                     "progress=" + plan.progress.string(),
                                     "time_limit_ns=" + value_text(plan.time_limit)};
  for (const Fault& fault : plan.faults) arguments.push_back("fault=" + show_fault(fault));
  for (const SweepSpec& stage : plan.stages) {
    arguments.emplace_back("stage");
    each_member(stage, [&](const char* key, const auto& member) {
      arguments.push_back(fmt::format("{}={}", key, value_text(member)));
    });
  }
  return arguments;
}

Plan plan_from_arguments(std::span<const std::string> arguments) {
  constexpr std::string_view kFromFile = "plan=";
  Plan plan;
  for (const std::string& argument : arguments) {
    const std::string words = argument.starts_with(kFromFile)
                                  ? read_file(argument.substr(kFromFile.size()), kLargestPlan)
                                  : argument;
    for (const std::string_view word : split(words, '\0')) {
      if (!word.empty()) read_argument(plan, word);
    }
  }
  if (plan.stages.empty()) throw Error("nothing to do; {}", kOnlyAWorker);
  return plan;
}

}  // namespace collsight::bench
