#include "base/input.hpp"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/table_feed.hpp"

namespace collsight {

namespace {

constexpr std::size_t kBeginningBytes = std::size_t{1} << 20U;
constexpr std::size_t kPieceBytes = std::size_t{1} << 16U;

/// Adds to `held`; false at the end.
bool read_piece(const Feed& feed, std::string& held) {
  const std::size_t kept = held.size();
  held.resize(kept + kPieceBytes);
  held.resize(kept + feed(std::span(held).subspan(kept)));
  return held.size() > kept;
}

/// Turns the bytes of another feed into others.
class Decoder {
 public:
  /// `first` have been taken from `below` already.
  Decoder(Feed below, std::string first, std::string name)
      : below_(std::move(below)), held_(std::move(first)), name_(std::move(name)) {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  std::size_t pull(std::span<char> room) {
    std::span<char> left = room;
    while (left.size() == room.size()) {
      std::span<char> from = std::span(held_).subspan(used_);
      const std::size_t before = from.size();
      decode(from, left);
      used_ += before - from.size();
      if (from.size() == before && left.size() == room.size() && !refill()) break;
    }
    return room.size() - left.size();
  }

  /// Whether it stands at an end mark.
  [[nodiscard]] bool whole() const { return whole_; }

 protected:
  /// Moves the beginnings of both past what it used.
  virtual void decode(std::span<char>& from, std::span<char>& into) = 0;
  void set_whole(bool whole) { whole_ = whole; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  bool refill() {
    held_.erase(0, std::exchange(used_, 0));
    return read_piece(below_, held_);
  }

  Feed below_;
  std::string held_;
  std::string name_;
  std::size_t used_ = 0;
  bool whole_ = true;
};

class Gzip final : public Decoder {
 public:
  using Decoder::Decoder;
  ~Gzip() override { ::inflateEnd(&stream_); }

 private:
  void decode(std::span<char>& from, std::span<char>& into) override {
    constexpr int kGzipWindow = 16 + MAX_WBITS;
    if (whole()) {
      // Files that were packed apart may follow each other, and tape tools pad with zeros.
      while (!from.empty() && from.front() == 0) from = from.subspan(1);
      if (from.empty()) return;
      if ((stream_.state == nullptr ? inflateInit2(&stream_, kGzipWindow) : ::inflateReset(&stream_)) != Z_OK)
        throw Error("{}: no memory to unpack it", name());
    }
    stream_.next_in = reinterpret_cast<Bytef*>(from.data());
    stream_.avail_in = static_cast<uInt>(from.size());
    stream_.next_out = reinterpret_cast<Bytef*>(into.data());
    const auto room = static_cast<uInt>(std::min(into.size(), kBeginningBytes));
    stream_.avail_out = room;
    const int status = ::inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      throw Error("{}: its gzip data is damaged ({}); copy it again", name(),
                  stream_.msg != nullptr ? stream_.msg : "");
    set_whole(status == Z_STREAM_END);
    from = from.last(stream_.avail_in);
    into = into.subspan(room - stream_.avail_out);
  }

  z_stream stream_{};
};

class Zstd final : public Decoder {
 public:
  using Decoder::Decoder;

 private:
  void decode(std::span<char>& from, std::span<char>& into) override {
    if (whole() && from.empty()) return;
    ZSTD_inBuffer in{from.data(), from.size(), 0};
    ZSTD_outBuffer out{into.data(), into.size(), 0};
    const std::size_t status = ::ZSTD_decompressStream(context_.get(), &out, &in);
    if (::ZSTD_isError(status) != 0)
      throw Error("{}: cannot unpack its zstd data ({}); try zstd -d", name(), ::ZSTD_getErrorName(status));
    set_whole(status == 0);
    from = from.subspan(in.pos);
    into = into.subspan(out.pos);
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&::ZSTD_freeDCtx)> context_{::ZSTD_createDCtx(), ::ZSTD_freeDCtx};
};

Feed standard_input_feed() {
  return [](std::span<char> room) {
    const std::size_t got = std::feof(stdin) != 0 ? 0 : std::fread(room.data(), 1, room.size(), stdin);
    if (std::ferror(stdin) != 0) throw Error("standard input: cannot read: {}", last_system_error());
    return got;
  };
}

}  // namespace

Input::Input(const std::filesystem::path& path) : name_(path == "-" ? "standard input" : path.string()) {
  std::error_code no_size;
  if (const Bytes size = std::filesystem::file_size(path, no_size); !no_size) check_size(size);
  const Feed stored = [this,
                       file = path == "-" ? standard_input_feed() : file_feed(path)](std::span<char> room) {
    const std::size_t got = file(room);
    stored_ += got;
    return got;
  };
  std::string first;
  while (first.size() < 4 && read_piece(stored, first)) {
  }
  std::shared_ptr<Decoder> decoder;
  if (first.starts_with("\x1f\x8b")) decoder = std::make_shared<Gzip>(stored, first, name_);
  if (first.starts_with("\x28\xb5\x2f\xfd")) decoder = std::make_shared<Zstd>(stored, first, name_);
  feed_ = utf8_feed(
      [this, stored, decoder, first](std::span<char> room) mutable {
        if (decoder) {
          const std::size_t got = decoder->pull(room);
          cut_short_ = got == 0 && !decoder->whole();
          return got;
        }
        if (first.empty()) return stored(room);
        const std::size_t given = first.copy(room.data(), room.size());
        first.erase(0, given);
        return given;
      },
      name_);
  const Feed checked = [this](std::span<char> room) { return pull(room); };
  while (beginning_.size() < kBeginningBytes && read_piece(checked, beginning_)) {
  }
  if (constexpr std::string_view kMark = "\xEF\xBB\xBF"; beginning_.starts_with(kMark))
    beginning_.erase(0, kMark.size());
}

void Input::check_size(Bytes size) const {
  if (size > kLargest) throw Error("{}: larger than the limit of {}", name_, show_bytes(kLargest));
}

std::size_t Input::pull(std::span<char> room) {
  const std::size_t got = feed_(room);
  check_size(unpacked_ += got);
  if (unpacked_ > std::max(kExpansionFreeUpTo, kMostExpansion * stored_))
    throw Error("{}: unpacks to more than {} times its size, which is the limit; unpack it first", name_,
                kMostExpansion);
  return got;
}

std::size_t Input::read(std::span<char> room) {
  if (given_ == beginning_.size()) {
    if (room.size() >= kPieceBytes) return pull(room);
    // A decoder needs room for a whole character.
    beginning_.resize(kPieceBytes);
    beginning_.resize(pull(beginning_));
    given_ = 0;
  }
  const std::size_t count = beginning_.copy(room.data(), room.size(), given_);
  given_ += count;
  return count;
}

std::string Input::read_all(Bytes limit) {
  std::string all;
  // Tested before it is added, so that the string does not double for the piece that passes the limit.
  for (std::string piece; read_piece([this](std::span<char> room) { return read(room); }, piece);
       piece.clear()) {
    if (all.size() + piece.size() > limit)
      throw Error("{}: larger than the limit of {}", name_, show_bytes(limit));
    all += piece;
  }
  return all;
}

}  // namespace collsight
