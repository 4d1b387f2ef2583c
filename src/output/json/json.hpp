// What every --json output has in common.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "base/units.hpp"

namespace collsight {

/// An object that holds only `schema`: "collsight.KIND/1".
inline Json json_document(std::string_view kind) {
  return Json{{"schema", "collsight." + std::string(kind) + "/1"}};
}

/// Unknown is null, never 0 or "".
template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json(nullptr);
}
inline Json or_null(const std::string& text) { return text.empty() ? Json(nullptr) : Json(text); }
template <class Named>
Json name_or_null(Named value) {
  return value == Named::unknown ? Json(nullptr) : Json(name(value));
}
inline Json us_or_null(std::optional<Nanos> time) { return time ? Json(to_us(*time)) : Json(nullptr); }

}  // namespace collsight
