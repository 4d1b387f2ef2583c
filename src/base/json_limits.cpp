#include "base/json_limits.hpp"

#include <vector>

#include "base/error.hpp"

namespace collsight {
namespace {

/// The files nest four deep, and their widest object has a key for each of NCCL's variables.
constexpr std::size_t kDeepestOwnJson = 16;
constexpr std::size_t kMostJsonKeys = 4096;

}  // namespace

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
      if (keys.size() > kDeepestOwnJson) throw Error("nested more than {} deep", kDeepestOwnJson);
    } else if (!keys.empty() && (letter == '}' || letter == ']')) {
      keys.pop_back();
    } else if (!keys.empty() && letter == ':' && ++keys.back() > kMostJsonKeys) {
      throw Error("an object has more than {} keys, which is the limit", kMostJsonKeys);
    }
  }
}

}  // namespace collsight
