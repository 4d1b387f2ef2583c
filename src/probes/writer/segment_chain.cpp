#include "probes/writer/segment_chain.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "probes/writer/supply.hpp"

namespace collsight::record {
namespace {

constexpr std::uint64_t kSmallestSegment = std::uint64_t{256} << 10U;
constexpr std::uint64_t kLargestSegment = std::uint64_t{64} << 20U;
/// So that the bound costs at most an eighth of the recording at a time.
constexpr std::uint64_t kFewestSegments = 8;

std::uint64_t segment_bytes(std::uint64_t most_bytes) {
  // Writing past the limit on file size raises SIGXFSZ.
  rlimit file_size{};
  ::getrlimit(RLIMIT_FSIZE, &file_size);
  if (file_size.rlim_cur < kSmallestSegment) throw std::system_error(EFBIG, std::generic_category());
  return std::clamp(std::min<std::uint64_t>(most_bytes / kFewestSegments, file_size.rlim_cur),
                    kSmallestSegment, kLargestSegment);
}

}  // namespace

SegmentChain::SegmentChain(Destination destination) : to_(std::move(destination)) {
  const std::uint64_t bytes = segment_bytes(to_.most_bytes);
  per_segment_ = (bytes - make_header(to_.writer, 0, to_.began, to_.fields).size()) / format::kBlockBytes;
  most_segments_ = to_.most_bytes / bytes;
  segment(0);
}

std::uint64_t SegmentChain::most_ahead() const {
  return std::min(most_segments_, 2 * supply::kMostSegments) / 4 * per_segment_;
}

std::string SegmentChain::name(std::uint64_t number) const {
  constexpr std::size_t kDigits = 6;
  const std::string digits = std::to_string(number);
  return to_.stem + std::string(kDigits - std::min(kDigits, digits.size()), '0') + digits +
         std::string(format::kSegmentSuffix);
}

Segment& SegmentChain::segment(std::uint64_t number) {
  if (const auto found = mapped_.find(number); found != mapped_.end()) return found->second;
  while (number - oldest_ >= most_segments_) delete_segment(oldest_++);
  const std::string header =
      make_header(to_.writer, static_cast<std::uint32_t>(number), to_.began, to_.fields);
  return mapped_.try_emplace(number, to_.folder + "/" + name(number), header, per_segment_).first->second;
}

bool SegmentChain::lost() const { return !mapped_.empty() && mapped_.rbegin()->second.deleted(); }

void SegmentChain::reserve(std::uint64_t end) {
  while (reserved_ < end) {
    Segment& newest = segment(reserved_ / per_segment_);
    std::uint64_t more = std::min(end - reserved_, per_segment_ - newest.reserved());
    while (!newest.reserve(newest.reserved() + more)) {
      more /= 2;
      if (more == 0) throw std::system_error(errno, std::generic_category());
    }
    reserved_ += more;
    supply::offer(reserved_, newest.blocks().data());
  }
}

std::span<format::Block> SegmentChain::blocks(std::uint64_t first, std::uint64_t count) const {
  const auto found = mapped_.find(first / per_segment_);
  if (found == mapped_.end()) return {};
  const std::span<format::Block> rest = found->second.blocks().subspan(first % per_segment_);
  return rest.first(std::min(count, rest.size()));
}

void SegmentChain::block_changed(std::uint64_t number) {
  if (to_.mirror) to_.mirror->note(name(number / per_segment_), {.blocks = {number % per_segment_}});
}

void SegmentChain::set_status(format::WriterStatus status, std::uint64_t taken) {
  for (auto& [number, each] : mapped_) {
    const std::uint64_t first = number * per_segment_;
    status.blocks = static_cast<std::uint16_t>(std::clamp(taken, first, first + per_segment_) - first);
    each.set_status(status);
    if (to_.mirror && first <= taken) to_.mirror->note(name(number), {});
  }
}

void SegmentChain::finish_segment(std::uint64_t number, std::uint64_t blocks) {
  const auto found = mapped_.find(number);
  if (found == mapped_.end()) return;
  supply::evict(found->second.blocks());
  found->second.finish(blocks);
  mapped_.erase(found);
  if (to_.mirror) to_.mirror->note(name(number), {.finished = true});
}

void SegmentChain::delete_segment(std::uint64_t number) {
  finish_segment(number, per_segment_);
  ::unlink((to_.folder + "/" + name(number)).c_str());
  if (to_.mirror) to_.mirror->note(name(number), {.deleted = true});
}

void SegmentChain::finish_before(std::uint64_t end) {
  while (!mapped_.empty() && mapped_.begin()->first < end / per_segment_) {
    finish_segment(mapped_.begin()->first, per_segment_);
  }
}

void SegmentChain::finish(std::uint64_t end) {
  while (!mapped_.empty()) {
    const std::uint64_t number = mapped_.begin()->first;
    const std::uint64_t first = number * per_segment_;
    if (number > 0 && first > end) {
      delete_segment(number);
    } else {
      finish_segment(number, std::min(per_segment_, end - first));
    }
  }
}

}  // namespace collsight::record
