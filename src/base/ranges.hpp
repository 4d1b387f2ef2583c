// What C++20's ranges take several statements to say.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace collsight {

/// What `make`, a function or a member, gives for each item.
auto transformed(auto&& items, auto make) {
  std::vector<std::decay_t<std::invoke_result_t<decltype(make), decltype(*std::begin(items))>>> made;
  made.reserve(std::size(items));
  for (auto&& item : items) made.push_back(std::invoke(make, item));
  return made;
}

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
