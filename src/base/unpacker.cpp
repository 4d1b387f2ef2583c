#include "base/unpacker.hpp"

#include <archive.h>
#include <endian.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.hpp"

namespace collsight {

Container container_of(std::string_view beginning) {
  constexpr std::size_t kTarMarkAt = 257;
  if (beginning.starts_with("PK\3\4")) return Container::zip;
  const bool marked = beginning.size() > kTarMarkAt && beginning.substr(kTarMarkAt).starts_with("ustar");
  return marked && beginning[kTarMarkAt - 1] == '\0' ? Container::tar : Container::none;
}

Unpacker::Unpacker(Feed bytes, std::string name, Container container)
    : feed_(std::move(bytes)),
      name_(std::move(name)),
      container_(container),
      archive_(::archive_read_new(), ::archive_read_free) {
  archive* const reader = archive_.get();
  if (container == Container::tar) ::archive_read_support_format_tar(reader);
  if (container == Container::zip) ::archive_read_support_format_zip_streamable(reader);
  if (container == Container::none) {
    for (const auto support : {::archive_read_support_filter_gzip, ::archive_read_support_filter_zstd,
                               ::archive_read_support_filter_xz, ::archive_read_support_filter_bzip2,
                               ::archive_read_support_format_raw, ::archive_read_support_format_empty})
      support(reader);
  }
  const auto take = [](archive*, void* self, const void** start) -> la_ssize_t {
    try {
      const std::string_view piece = static_cast<Unpacker*>(self)->take_piece();
      *start = piece.data();
      return std::ssize(piece);
    } catch (const Error&) {
      static_cast<Unpacker*>(self)->feed_failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  };
  if (::archive_read_open(reader, this, nullptr, take, nullptr) != ARCHIVE_OK) fail();
  gzip_ = ::archive_filter_count(reader) == 2 && ::archive_filter_code(reader, 0) == ARCHIVE_FILTER_GZIP;
  ended_ = container == Container::none && next_entry() == nullptr;
}

std::string_view Unpacker::take_piece() {
  // A gzip trailer may lie across two pieces, with a look at what follows it.
  constexpr std::size_t kOverlap = 64;
  piece_.erase(0, piece_.size() - std::min(piece_.size(), kOverlap));
  const std::size_t kept = piece_.size();
  drained_ = drained_ || !append_piece(feed_, piece_);
  // libarchive takes a tar that stops between two entries for whole.
  if (drained_ && container_ != Container::none) throw Error("{}: is cut short; copy it again", name_);
  taken_ += piece_.size() - kept;
  joined_ = joined_ || (gzip_ && piece_.find("\x1f\x8b\x08", 1) != std::string::npos);
  return std::string_view(piece_).substr(kept);
}

archive_entry* Unpacker::next_entry() {
  archive_entry* entry = nullptr;
  const int status = ::archive_read_next_header(archive_.get(), &entry);
  if (status < ARCHIVE_WARN || feed_failure_) fail();
  return status == ARCHIVE_EOF ? nullptr : entry;
}

std::pair<std::string_view, Bytes> Unpacker::next_block() {
  const void* start = nullptr;
  std::size_t size = 0;
  la_int64_t offset = 0;
  int status = ARCHIVE_OK;
  while (status == ARCHIVE_OK && size == 0)
    status = ::archive_read_data_block(archive_.get(), &start, &size, &offset);
  cut_short_ = status < ARCHIVE_OK && drained_;
  if (feed_failure_ || (status < ARCHIVE_OK && !cut_short_)) fail();
  return {status == ARCHIVE_OK ? std::string_view(static_cast<const char*>(start), size) : "", offset};
}

std::size_t Unpacker::read(std::span<char> room) {
  if (block_.empty() && !ended_) {
    block_ = next_block().first;
    ended_ = block_.empty();
    check_size(unpacked_ += block_.size());
    if (gzip_ && !ended_)
      crc_ = ::crc32_z(crc_, reinterpret_cast<const Bytef*>(block_.data()), block_.size());
    if (gzip_ && ended_ && !cut_short_) check_gzip_trailer();
  }
  const std::size_t count = block_.copy(room.data(), room.size());
  block_.remove_prefix(count);
  return count;
}

/// libarchive leaves gzip's checksum unread, and damaged data mostly unpacks to other text without an error.
/// The last trailer says nothing of the members before it.
void Unpacker::check_gzip_trailer() const {
  std::array<std::uint32_t, 2> trailer{};
  const Bytes back =
      taken_ - static_cast<Bytes>(::archive_filter_bytes(archive_.get(), -1)) + sizeof(trailer);
  if (back > piece_.size()) return;
  std::memcpy(trailer.data(), &piece_[piece_.size() - back], sizeof(trailer));
  const auto [crc, length] = trailer;
  if (le32toh(crc) != crc_ && (!joined_ || le32toh(length) == static_cast<std::uint32_t>(unpacked_)))
    throw Error("{}: is damaged (its gzip checksum is wrong); copy it again", name_);
}

void Unpacker::check_size(Bytes size) const {
  if (size > kLargest) throw Error("{}: larger than the limit of {}", name_, show_bytes(kLargest));
}

void Unpacker::check_expansion(Bytes unpacked) const {
  if (unpacked > std::max(kExpansionFreeUpTo, kMostExpansion * taken_))
    throw Error("{}: unpacks to more than {} times its size, which is the limit; unpack it first", name_,
                kMostExpansion);
}

void Unpacker::fail() const {
  if (feed_failure_) std::rethrow_exception(feed_failure_);
  if (drained_) throw Error("{}: is cut short; copy it again", name_);
  const char* const cause = ::archive_error_string(archive_.get());
  throw Error("{}: is damaged ({}); copy it again", name_, cause != nullptr ? cause : "no cause given");
}

}  // namespace collsight
