#include "base/table_feed.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "base/error.hpp"
#include "base/files.hpp"

namespace collsight {
namespace {

constexpr std::size_t kFeedPiece = 64 << 10;

Feed utf16_feed(Feed bytes, std::string held, const std::string& name) {
  iconv_t opened = ::iconv_open("UTF-8", "UTF-16");
  if (opened == reinterpret_cast<iconv_t>(-1)) throw Error("{}: cannot read UTF-16; save it as UTF-8", name);
  return [bytes = std::move(bytes), held = std::move(held), name,
          converter = std::shared_ptr<void>(opened, ::iconv_close)](std::span<char> room) mutable {
    char* to = room.data();
    for (bool more = true; more && to == room.data();) {
      more = held.size() >= kFeedPiece || append_piece(bytes, held);
      char* from = held.data();
      std::size_t left = held.size();
      std::size_t free = room.size();
      const bool stopped = ::iconv(converter.get(), &from, &left, &to, &free) == static_cast<std::size_t>(-1);
      if (stopped && (errno == EILSEQ || (errno == EINVAL && !more))) {
        throw Error("{}: begins as UTF-16, but is damaged or cut short", name);
      }
      held.erase(0, held.size() - left);
    }
    return static_cast<std::size_t>(to - room.data());
  };
}

}  // namespace

bool append_piece(const Feed& bytes, std::string& held) {
  const std::size_t before = held.size();
  held.resize(before + kFeedPiece);
  held.resize(before + bytes(std::span(held).subspan(before)));
  return held.size() > before;
}

Feed file_feed(const std::filesystem::path& path) {
  const auto file = std::make_shared<Descriptor>(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                             : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!*file) throw Error("{}: cannot read: {}", path.string(), last_system_error());
  return [file, path](std::span<char> room) {
    for (;;) {
      const ssize_t got = ::read(file->get(), room.data(), room.size());
      if (got >= 0) return static_cast<std::size_t>(got);
      if (errno != EINTR) throw Error("{}: cannot read: {}", path.string(), last_system_error());
    }
  };
}

Feed utf8_feed(Feed bytes, const std::string& name) {
  std::string held;
  while (held.size() < 2 && append_piece(bytes, held)) {
  }
  if (held.starts_with("\xff\xfe") || held.starts_with("\xfe\xff")) {
    return utf16_feed(std::move(bytes), std::move(held), name);
  }
  return [bytes = std::move(bytes), held = std::move(held)](std::span<char> room) mutable {
    if (held.empty()) return bytes(room);
    const std::size_t given = held.copy(room.data(), room.size());
    held.erase(0, given);
    return given;
  };
}

}  // namespace collsight
