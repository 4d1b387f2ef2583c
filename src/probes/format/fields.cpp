#include "probes/format/fields.hpp"

namespace collsight::format {

std::string encode(const Fields& fields) {
  std::string bytes;
  for (const auto& [name, value] : fields) {
    bytes.append(name).append(1, '=').append(value, 0, value.find('\0')).append(1, '\0');
  }
  return bytes;
}

Fields decode_fields(std::string_view bytes) {
  Fields fields;
  for (std::size_t end = bytes.find('\0'); end != std::string_view::npos; end = bytes.find('\0')) {
    const std::string_view entry = bytes.substr(0, end);
    if (const std::size_t equals = entry.find('='); equals != std::string_view::npos) {
      fields.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    }
    bytes.remove_prefix(end + 1);
  }
  return fields;
}

std::string_view field(const Fields& fields, std::string_view name) {
  const auto found = fields.find(name);
  return found == fields.end() ? std::string_view{} : found->second;
}

}  // namespace collsight::format
