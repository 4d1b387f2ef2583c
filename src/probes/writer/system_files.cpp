#include "probes/writer/system_files.hpp"

#include <dirent.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <memory>

namespace collsight::record {
namespace {

constexpr std::size_t kLongestText = std::size_t{1} << 20U;
constexpr std::string_view kWhiteSpace = " \t\r\n";

}  // namespace

int read_into(std::string& text, const std::string& path, std::size_t most) {
  // Opening a named pipe must not stop the job.
  const OpenFile file(path, O_RDONLY | O_NONBLOCK);
  if (file.get() < 0) return errno;
  std::array<char, 4096> piece{};
  while (text.size() <= most) {
    const ssize_t got = ::read(file.get(), piece.data(), piece.size());
    if (got == 0) break;
    if (got > 0) text.append(piece.data(), static_cast<std::size_t>(got));
    if (got < 0 && errno != EINTR) return errno;
  }
  return 0;
}

std::string read_text(const std::string& path) {
  std::string text;
  read_into(text, path, kLongestText);
  text.erase(text.find_last_not_of(kWhiteSpace) + 1);
  return text;
}

std::vector<std::string> names_in(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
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

std::string in_lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

}  // namespace collsight::record
