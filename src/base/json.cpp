#include "base/json.hpp"

#include "base/json_limits.hpp"

namespace collsight {

Json parse_json(std::string_view text) {
  require_modest_json(text);
  return Json::parse(text);
}

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace collsight
