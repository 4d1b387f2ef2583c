// The task file, which tells a worker what to do: {"progress": FOLDER, "tasks": [{"mode": NAME, ...}, ...]}.
// Each collsight writes one for the workers that it starts, so hosts need share no disk. A task is a struct
// with a `kMode`, and workers' answers are written in the same way.
#pragma once

#include <filesystem>
#include <string>
#include <type_traits>
#include <vector>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

/// Lets a struct into the files. It does not compile unless all the members are listed; keep their order.
#define COLLSIGHT_TASK_MEMBERS(Type, ...)     \
  void visit_members(Type& all, auto visit) { \
    auto& [__VA_ARGS__] = all;                \
    visit(#__VA_ARGS__, __VA_ARGS__);         \
  }

namespace collsight::launch {

/// Calls `visit(name, member)` for each.
void each_member(auto& value, auto visit) {
  visit_members(value, [&visit](std::string_view listed, auto&... members) {
    const std::vector<std::string_view> names = split(listed, ',');
    auto name = names.begin();
    (visit(std::string(trimmed(*name++)), members), ...);
  });
}

/// Takes a copy, because `visit_members` needs members that it may change.
template <class Value>
Json encoded(Value value) {  // NOLINT(performance-unnecessary-value-param)
  Json json;
  if constexpr (std::is_same_v<Value, Json> || std::is_scalar_v<Value>) {
    json = std::move(value);
  } else if constexpr (std::is_same_v<Value, Nanos>) {
    json = value.count();
  } else if constexpr (std::is_convertible_v<Value, std::string>) {
    // A file's name need not be UTF-8, as JSON's texts must.
    const std::string text = std::move(value);
    json = printable(text) == text ? Json(text) : Json(std::vector<unsigned char>(text.begin(), text.end()));
  } else if constexpr (requires { value.has_value(); }) {
    if (value) json = encoded(*value);
  } else if constexpr (requires { value.emplace_back(); }) {
    json = Json::array();
    for (auto& item : value) json.push_back(encoded(std::move(item)));
  } else {
    if constexpr (requires { Value::kMode; }) json["mode"] = Value::kMode;
    each_member(value, [&json](const std::string& name, auto& member) { json[name] = encoded(member); });
  }
  return json;
}

template <class Value>
Value decoded(const Json& json) {
  Value value{};
  if constexpr (std::is_same_v<Value, Json> || std::is_scalar_v<Value>) {
    value = json.get<Value>();
  } else if constexpr (std::is_same_v<Value, Nanos>) {
    value = Nanos{json.get<Nanos::rep>()};
  } else if constexpr (std::is_convertible_v<Value, std::string>) {
    const auto bytes =
        json.is_array() ? json.get<std::vector<unsigned char>>() : std::vector<unsigned char>();
    value = json.is_array() ? std::string(bytes.begin(), bytes.end()) : json.get<std::string>();
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) value = decoded<typename Value::value_type>(json);
  } else if constexpr (requires { value.emplace_back(); }) {
    for (const Json& item : json) value.push_back(decoded<typename Value::value_type>(item));
  } else {
    each_member(value, [&json]<class Member>(const std::string& name, Member& member) {
      member = decoded<Member>(json.at(name));
    });
  }
  return value;
}

void write_encoded(const std::filesystem::path& file, const auto& value) {
  write_file(file, json_line(encoded(value)));
}

template <class Value>
Value read_encoded(const std::filesystem::path& file) {
  // A sweep's groups and traffic can be large.
  constexpr Bytes kLargestFile = Bytes{256} << 20U;
  return decoded<Value>(parse_json(read_file(file, kLargestFile)));
}

struct TaskFile {
  std::filesystem::path progress;  ///< The folder in which the ranks report.
  std::vector<Json> tasks;         ///< Done in this order.
};
COLLSIGHT_TASK_MEMBERS(TaskFile, progress, tasks)

}  // namespace collsight::launch
