#include "base/json.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

/// The files nest four deep, and their widest object has a key for each of NCCL's variables. Far beyond
/// these, copying a tree would overflow the stack, and looking keys up one by one would take long.
constexpr std::size_t kDeepestOwnJson = 16;
constexpr std::size_t kMostJsonKeys = 4096;

/// "column 7", or "line 3, column 7" where there are lines before it.
std::string position_in(std::string_view text, std::size_t at) {
  const std::string_view before = text.substr(0, at);
  const auto lines = std::ranges::count(before, '\n');
  return fmt::format("{}column {}", lines > 0 ? fmt::format("line {}, ", lines + 1) : "",
                     before.size() - before.rfind('\n'));
}

void require_modest_json(std::string_view text) {
  std::vector<std::size_t> keys;  // Of each list or object that is open.
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      quoted = !quoted;
    } else if (quoted) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == '{' || letter == '[') {
      keys.push_back(0);
      if (keys.size() > kDeepestOwnJson)
        throw Error("nested more than {} deep at {}", kDeepestOwnJson, position_in(text, at));
    } else if (!keys.empty() && (letter == '}' || letter == ']')) {
      keys.pop_back();
    } else if (!keys.empty() && letter == ':' && ++keys.back() > kMostJsonKeys) {
      throw Error("an object has more than {} keys at {}", kMostJsonKeys, position_in(text, at));
    }
  }
}

}  // namespace

Json parse_json(std::string_view text) {
  // The library's messages begin with its own names, up to `mark`.
  const auto cause_in = [](std::string_view message, std::string_view mark) {
    message.remove_prefix(std::min(message.find(mark) + mark.size(), message.size()));
    return printable(message.substr(0, 200));
  };
  require_modest_json(text);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    throw Error("not valid JSON at {}: {}", position_in(text, error.byte - 1), cause_in(error.what(), " - "));
  } catch (const Json::out_of_range& error) {
    throw Error("not valid JSON: {}", cause_in(error.what(), "] "));
  }
}

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace collsight
