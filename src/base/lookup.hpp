// Searches whose result an `if` can test and name at once.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

namespace collsight {

/// The first item that passes the test, or null.
auto* first_where(auto& items, auto passes) {
  const auto found = std::ranges::find_if(items, passes);
  return found == std::ranges::end(items) ? nullptr : &*found;
}

/// A map's value for the key, or null.
auto* value_for(auto& map, const auto& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

/// The enumerator whose place `text` has among `names`.
template <class Named>
std::optional<Named> named_among(const auto& names, std::string_view text) {
  const auto* found = std::ranges::find(names, text);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Named>(found - names.begin()));
}

}  // namespace collsight
