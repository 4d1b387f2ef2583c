// A list made from another, item by item.
#pragma once

#include <functional>
#include <vector>

namespace collsight {

/// `make` is a function of an item, or a member of it.
auto transformed(const auto& items, const auto& make) {
  std::vector<std::decay_t<decltype(std::invoke(make, *std::begin(items)))>> made;
  made.reserve(std::size(items));
  for (const auto& item : items) made.push_back(std::invoke(make, item));
  return made;
}

}  // namespace collsight
