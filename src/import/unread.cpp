#include "import/unread.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace collsight::imports {
namespace {

constexpr std::size_t kMostUnreadShown = 5;

}  // namespace

std::string place_of(std::string_view file, std::size_t line) {
  return line == 0 ? std::string(file) : fmt::format("{}:{}", file, line);
}

void Unread::add(std::string_view file, std::size_t line, std::string_view cause, std::uint64_t count) {
  count_ += count;
  if (first_.size() == kMostUnreadShown || count == 0) return;
  first_.push_back(
      {fmt::format("{}: {}{}", place_of(file, line), cause, count > 1 ? fmt::format(" ({})", count) : ""),
       count});
}

void Unread::add(const Unread& more) {
  count_ += more.count_;
  for (const Case& each : more.first_) {
    if (first_.size() < kMostUnreadShown) first_.push_back(each);
  }
}

std::string Unread::places() const {
  std::vector<std::string> texts;
  std::uint64_t others = count_;
  for (const Case& each : first_) {
    texts.push_back(each.text);
    others -= each.count;
  }
  if (others > 0) texts.push_back(fmt::format("and {} more", others));
  return joined(texts, "; ");
}

}  // namespace collsight::imports
