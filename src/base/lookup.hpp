// Searches that give a pointer, which an `if` can test and name at once.
#pragma once

#include <algorithm>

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

}  // namespace collsight
