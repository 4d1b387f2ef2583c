#include "probes/writer/system_files.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <memory>

namespace collsight::record {
namespace {

constexpr std::size_t kLongestText = std::size_t{1} << 20U;
constexpr std::string_view kWhiteSpace = " \t\r\n";

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
  void operator()(DIR* folder) const { ::closedir(folder); }
};

}  // namespace

std::string read_text(const std::string& path) {
  const std::unique_ptr<std::FILE, Close> file(std::fopen(path.c_str(), "re"));
  std::string text;
  std::array<char, 4096> buffer{};
  while (file && text.size() < kLongestText) {
    const ssize_t bytes = ::read(::fileno(file.get()), buffer.data(), buffer.size());
    if (bytes <= 0) break;
    text.append(buffer.data(), static_cast<std::size_t>(bytes));
  }
  text.erase(text.find_last_not_of(kWhiteSpace) + 1);
  return text;
}

std::string read_link(const std::string& path) {
  std::array<char, 256> target{};
  const ssize_t bytes = ::readlink(path.c_str(), target.data(), target.size());
  return {target.data(), static_cast<std::size_t>(std::max<ssize_t>(bytes, 0))};
}

std::vector<std::string> names_in(const std::string& folder) {
  const std::unique_ptr<DIR, Close> listing(::opendir(folder.c_str()));
  std::vector<std::string> names;
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string_view> pieces(std::string_view text, char separator) {
  std::vector<std::string_view> found;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) found.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return found;
}

std::string_view value_of(std::string_view text, std::string_view key) {
  for (const std::string_view line : pieces(text, '\n')) {
    if (!line.starts_with(key)) continue;
    const std::size_t start = line.find_first_not_of(kWhiteSpace, key.size());
    if (start != key.size() && start != std::string_view::npos) return line.substr(start);
  }
  return {};
}

std::optional<std::uint64_t> number_in(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace collsight::record
