#include "base/input.hpp"

#include "base/archive.hpp"
#include "base/error.hpp"

namespace collsight {

Input::Input(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : as_given(path)), unpacker_(file_feed(path), name_) {
  constexpr std::size_t kBeginningBytes = std::size_t{1} << 20U;
  std::error_code no_size;
  if (const Bytes size = std::filesystem::file_size(path, no_size); !no_size) unpacker_.check_size(size);
  const auto within_limits = [this, unpacked = Bytes{0}](std::span<char> room) mutable {
    const std::size_t got = unpacker_.read(room);
    unpacker_.check_expansion(unpacked += got);
    return got;
  };
  text_ = utf8_feed(within_limits, name_);
  while (held_.size() < kBeginningBytes && append_piece(text_, held_)) {
  }
  if (constexpr std::string_view kMark = "\xEF\xBB\xBF"; held_.starts_with(kMark))
    held_.erase(0, kMark.size());
}

std::size_t Input::read(std::span<char> room) {
  if (given_ == held_.size()) {
    if (room.size() >= kLongestCharacter) return text_(room);
    held_.clear();
    given_ = 0;
    append_piece(text_, held_);
  }
  const std::size_t count = held_.copy(room.data(), room.size(), given_);
  given_ += count;
  return count;
}

std::string Input::read_all(Bytes limit) {
  std::string all = held_.substr(std::exchange(given_, held_.size()));
  // Tested before it is added, so that the string does not double for the piece that passes the limit.
  for (std::string piece; append_piece(text_, piece); piece.clear()) {
    if (all.size() + piece.size() > limit)
      throw Error("{}: larger than the limit of {}", name_, show_bytes(limit));
    all += piece;
  }
  return all;
}

}  // namespace collsight
