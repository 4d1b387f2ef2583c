#include "output/text/check_progress.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "base/terminal.hpp"

namespace collsight {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";
constexpr std::size_t kBarWidth = 24;
constexpr std::size_t kLoggedParts = 4;

}  // namespace

CheckProgress::CheckProgress() : redraws_(takes_escape_codes(stderr)) {}

CheckProgress::~CheckProgress() {
  if (redraws_ && !shown_.empty()) std::fputs(kEraseLine, stderr);
}

void CheckProgress::show(std::size_t done, std::size_t planned, const std::string& doing) {
  const std::string line = fmt::format("[{:.<{}}] {}/{} {}", std::string(done * kBarWidth / planned, '#'),
                                       kBarWidth, done, planned, doing);
  const std::size_t parts = done * kLoggedParts / planned + 1;
  if (line == shown_ || (!redraws_ && parts <= parts_logged_)) return;
  shown_ = line;
  parts_logged_ = parts;
  // Not fmt::print, which throws if nobody reads stderr any more.
  std::fputs((redraws_ ? kEraseLine + line : line + '\n').c_str(), stderr);
}

}  // namespace collsight
