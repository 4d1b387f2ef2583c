#include "probes/writer/segment_chain.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "probes/writer/clock.hpp"
#include "probes/writer/supply.hpp"

namespace collsight::record {
namespace {

constexpr std::uint64_t kLargestSegment = std::uint64_t{64} << 20U;
/// So that the bound costs at most an eighth of the recording at a time.
constexpr std::uint64_t kFewestSegments = 8;
/// On a full disk, a segment is this small a part of what the process holds.
constexpr std::uint64_t kSmallSegments = 16;
/// Where space is short, the reserve is one part in this many, and events have the rest.
constexpr std::uint64_t kReserveOneIn = 4;

std::uint64_t segment_bytes(std::uint64_t most_bytes) {
  // Writing past the limit on file size raises SIGXFSZ.
  rlimit file_size{};
  ::getrlimit(RLIMIT_FSIZE, &file_size);
  if (file_size.rlim_cur < kSmallestSegment) throw std::system_error(EFBIG, std::generic_category());
  return std::clamp(std::min<std::uint64_t>(most_bytes / kFewestSegments, file_size.rlim_cur),
                    kSmallestSegment, kLargestSegment);
}

std::string segment_name(const std::string& stem, std::uint32_t number) {
  constexpr std::size_t kDigits = 6;
  const std::string digits = std::to_string(number);
  return stem + std::string(kDigits - std::min(kDigits, digits.size()), '0') + digits +
         std::string(format::kSegmentSuffix);
}

void unlink_segment(const std::string& path) { ::unlink(path.c_str()); }

/// Unlinking alone frees nothing while a forked child still has the file open.
void free_segment(const std::string& path) {
  const OpenFile file(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK);
  unlink_segment(path);
  if (file.deleted() && file.lock()) file.shorten(0);
}

}  // namespace

SegmentChain::SegmentChain(Destination destination)
    : to_(std::move(destination)),
      header_bytes_(make_header(to_.writer, 0, to_.began, to_.fields).size()),
      segment_bytes_(segment_bytes(to_.most_bytes)) {
  // On a full disk, the segments of earlier writers make way for this one's header.
  while (!to_.mirror && !to_.share->allows(header_bytes_) && make_room()) {
  }
  add_segment();
}

std::uint64_t SegmentChain::most_ahead() const {
  return std::min(to_.most_bytes / kReserveOneIn, kFewestSegments * segment_bytes_) / format::kBlockBytes;
}

const SegmentChain::Link* SegmentChain::link_of(std::uint64_t number) const {
  const auto found =
      std::ranges::find_if(mapped_, [number](const Link& link) { return number < link.end(); });
  return found != mapped_.end() && found->first <= number ? &*found : nullptr;
}

std::uint64_t SegmentChain::segment_start(std::uint64_t number) const {
  const Link* link = link_of(number);
  return link != nullptr ? link->first : number;
}

std::uint64_t SegmentChain::held_bytes() const {
  std::uint64_t bytes = to_.finished->bytes();
  for (const Link& link : mapped_) bytes += link.segment.bytes();
  return bytes;
}

bool SegmentChain::lost() const { return !mapped_.empty() && mapped_.back().segment.deleted(); }

void SegmentChain::add_segment() {
  keep_bound(header_bytes_);
  const std::uint64_t bytes =
      small_segments_ ? std::clamp(held_bytes() / kSmallSegments, kSmallestSegment, segment_bytes_)
                      : segment_bytes_;
  mapped_.emplace_back(to_.folder, segment_name(to_.stem, next_number_),
                       make_header(to_.writer, next_number_, to_.began, to_.fields), reserved_,
                       (bytes - header_bytes_) / format::kBlockBytes);
  ++next_number_;
}

void SegmentChain::keep_bound(std::uint64_t more_bytes) {
  // A summary that outgrows a small bound must still leave room for the last events.
  more_bytes += std::min(summary_bytes_, to_.most_bytes / kReserveOneIn);
  while (held_bytes() + more_bytes > to_.most_bytes && delete_oldest(unlink_segment)) {
  }
}

int SegmentChain::reserve(std::uint64_t end) try {
  while (reserved_ < end) {
    if (mapped_.empty() || mapped_.back().end() == reserved_) {
      if (!to_.share->allows(header_bytes_ + format::kBlockBytes)) return errno;
      add_segment();
    }
    std::uint64_t more = std::min(end, mapped_.back().end()) - reserved_;
    keep_bound(more * format::kBlockBytes);
    Segment& newest = mapped_.back().segment;
    while (!to_.share->allows(more * format::kBlockBytes) || !newest.reserve(newest.reserved() + more)) {
      more /= 2;
      if (more == 0) return errno;
    }
    supply::offer(blocks(reserved_, more));
    reserved_ += more;
  }
  return 0;
} catch (const std::system_error& error) {
  return error.code().value();
}

bool SegmentChain::use_small_segments(std::uint64_t margin) {
  small_segments_ = true;
  if (mapped_.size() != 1 || mapped_.front().segment.bytes() <= kSmallestSegment) return false;
  Link& lone = mapped_.front();
  const std::uint64_t taken = supply::taken();
  reserved_ = supply::withdraw(taken + std::min(margin, (reserved_ - taken) / 2));
  to_.share->before_freeing();
  lone.segment.end_at(reserved_ - lone.first);
  try {
    // Even in the job's share: the status needs a new place before the lone segment goes.
    add_segment();
  } catch (const std::system_error&) {
    return false;
  }
  return true;
}

bool SegmentChain::make_room() {
  // Staged segments leave the local disk as they are copied; deleting the copies would free nothing here.
  if (to_.mirror) return false;
  std::uint64_t oldest = to_.finished->oldest_bytes();
  if (oldest == 0 && !mapped_.empty()) oldest = mapped_.front().segment.bytes();
  const std::uint64_t ahead = mapped_.empty() ? 0 : (reserved_ - supply::taken()) * format::kBlockBytes;
  if (ahead * kReserveOneIn > held_bytes() - oldest) return false;
  to_.share->before_freeing();
  return delete_oldest(free_segment);
}

std::span<format::Block> SegmentChain::blocks(std::uint64_t first, std::uint64_t count) const {
  const Link* link = link_of(first);
  if (link == nullptr) return {};
  return link->segment.blocks().subspan(first - link->first, std::min(count, link->end() - first));
}

void SegmentChain::block_changed(std::uint64_t number) {
  const Link* link = to_.mirror ? link_of(number) : nullptr;
  if (link != nullptr) to_.mirror->note(link->name, {.blocks = {number - link->first}});
}

void SegmentChain::set_status(format::WriterStatus status, std::uint64_t taken) {
  for (Link& link : mapped_) {
    status.blocks = static_cast<std::uint16_t>(std::clamp(taken, link.first, link.end()) - link.first);
    link.segment.set_status(status);
    if (taken <= link.first) link.begun_ns = monotonic_ns();
    if (to_.mirror && link.first <= taken) to_.mirror->note(link.name, {});
  }
}

void SegmentChain::finish_oldest(std::uint64_t blocks) {
  Link& link = mapped_.front();
  supply::evict(link.segment.blocks());
  link.segment.finish(blocks);
  const FinishedSegments::File file{to_.folder, link.name,     link.segment.bytes(),
                                    to_.writer, link.begun_ns, monotonic_ns()};
  mapped_.pop_front();
  to_.finished->add(file);
  if (to_.mirror) to_.mirror->note(file.name, {.finished = true});
}

bool SegmentChain::delete_oldest(void (*remove)(const std::string&)) {
  // An idle thread keeps a segment mapped for a while. The newest carries the status, and goes only if that
  // is sure to make room for the next.
  if (to_.finished->bytes() == 0 && !mapped_.empty() && mapped_.front().end() <= supply::taken() &&
      (mapped_.size() > 1 || mapped_.front().segment.bytes() > kSmallestSegment)) {
    finish_oldest(mapped_.front().segment.reserved());
  }
  const auto oldest = to_.finished->take_oldest();
  if (!oldest) return false;
  remove(oldest->folder + "/" + oldest->name);
  if (to_.mirror) to_.mirror->note(oldest->name, {.deleted = true});
  return true;
}

void SegmentChain::finish_before(std::uint64_t end) {
  // The newest segment stays, even when it is full: it carries the status.
  while (mapped_.size() > 1 && mapped_.front().end() <= end)
    finish_oldest(mapped_.front().segment.reserved());
}

void SegmentChain::finish(std::uint64_t end) {
  for (; !mapped_.empty() && mapped_.back().first > end; mapped_.pop_back()) {
    mapped_.back().segment.finish(0);
    unlink_segment(mapped_.back().segment.path());
  }
  while (!mapped_.empty()) finish_oldest(std::min(mapped_.front().end(), end) - mapped_.front().first);
}

}  // namespace collsight::record
