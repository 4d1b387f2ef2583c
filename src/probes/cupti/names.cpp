#include "probes/cupti/names.hpp"

#include "probes/writer/writer.hpp"

namespace collsight::cupti {

std::uint32_t Names::id_of(std::string_view name) {
  // Deeply nested templates reach a few thousand characters; their start says enough.
  constexpr std::size_t kLongestName = 4096;
  constexpr std::size_t kBytesBesideName = 64;
  if (name.empty()) return 0;
  name = name.substr(0, kLongestName);
  if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
  if (bytes_ > most_bytes_) {
    for (const auto& [text, id] : ids_) record::retract_fact(id);
    ids_.clear();
    bytes_ = 0;
  }
  bytes_ += name.size() + kBytesBesideName;
  const std::uint32_t id =
      record::state_fact({{"kind", "name"}, {"text", std::string(name)}}, record::Holds::until_retracted);
  ids_.emplace(name, id);
  return id;
}

}  // namespace collsight::cupti
