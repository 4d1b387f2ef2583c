#include "fuzz/files.hpp"

#include <fstream>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight::fuzz {

std::vector<std::string_view> parts_of(std::string_view input) {
  constexpr std::string_view kCut = "\n--8<--\n";
  constexpr std::size_t kMostParts = 16;
  std::vector<std::string_view> parts;
  for (std::size_t at = input.find(kCut); at != std::string_view::npos && parts.size() + 1 < kMostParts;
       at = input.find(kCut)) {
    parts.push_back(input.substr(0, at));
    input.remove_prefix(at + kCut.size());
  }
  parts.push_back(input);
  return parts;
}

std::filesystem::path saved(std::filesystem::path path, std::string_view content) {
  std::filesystem::create_directories(path.parent_path());
  require((std::ofstream(path, std::ios::binary) << content << std::flush).good(), "the input is saved");
  return path;
}

void require(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error(fmt::format("not true: {}", promise));
}

bool accepts(const std::function<void()>& work, const std::filesystem::path& place) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    const std::string message = error.what();
    require(message.find(place.string()) != std::string::npos, "this names its file: " + message);
    const std::vector<std::string_view> lines = split(message, '\n');
    for (const std::string_view line : std::span(lines).subspan(1))
      require(place.empty() || line.starts_with("  "), "the input adds no line to this: " + message);
    return false;
  }
}

void require_plain(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    if (const std::string plain = printable(line); plain != line)
      require(false, "this is plain text: " + plain);
  }
}

}  // namespace collsight::fuzz
