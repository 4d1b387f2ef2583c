#include "import/streams/unread.hpp"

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
  first_.push_back({std::string(file), line,
                    count > 1 ? fmt::format("{} ({})", cause, count) : std::string(cause), count});
}

void Unread::add(const Unread& more) {
  count_ += more.count_;
  for (const Example& each : more.first_) {
    if (first_.size() < kMostUnreadShown) first_.push_back(each);
  }
}

std::string Unread::places() const {
  std::vector<std::string> texts;
  std::uint64_t others = count_;
  const auto in_one_file = [](const Example& a, const Example& b) {
    return a.file == b.file && a.line > 0 && b.line > 0;
  };
  std::string place;
  for (std::size_t at = 0; at < first_.size(); ++at) {
    const Example& each = first_[at];
    others -= each.count;
    if (at == 0 || !in_one_file(first_[at - 1], each)) {
      place = place_of(each.file, each.line);
    } else if (first_[at - 1].cause != each.cause) {
      place = fmt::format("line {}", each.line);
    } else {
      place += fmt::format(", {}", each.line);
      texts.pop_back();
    }
    texts.push_back(fmt::format("{}: {}", place, each.cause));
  }
  if (others > 0) texts.push_back(fmt::format("and {} more", others));
  return joined(texts, "; ");
}

}  // namespace collsight::imports
