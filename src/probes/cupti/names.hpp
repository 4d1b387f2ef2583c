// Gives each name of a kernel or range the id of a `name` fact, in bounded memory. Not thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

namespace collsight::cupti {

class Names {
 public:
  /// Past `most_bytes` it starts afresh, and names that are still in use are stated again under new ids.
  explicit Names(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  std::uint32_t id_of(std::string_view name);

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, std::uint32_t, Hash, std::equal_to<>> ids_;
  std::size_t bytes_ = 0;
  std::size_t most_bytes_;
};

}  // namespace collsight::cupti
