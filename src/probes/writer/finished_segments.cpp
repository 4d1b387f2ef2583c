#include "probes/writer/finished_segments.hpp"

#include <utility>

namespace collsight::record {

void FinishedSegments::add(File file) {
  const std::scoped_lock lock(mutex_);
  bytes_ += files_.emplace_back(std::move(file)).bytes;
}

std::optional<FinishedSegments::File> FinishedSegments::take_oldest(std::uint64_t least_left) {
  const std::scoped_lock lock(mutex_);
  if (files_.empty() || bytes_ - files_.front().bytes < least_left) return std::nullopt;
  File oldest = std::move(files_.front());
  files_.pop_front();
  bytes_ -= oldest.bytes;
  ++deleted_;
  return oldest;
}

std::uint64_t FinishedSegments::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

std::uint64_t FinishedSegments::oldest_bytes() const {
  const std::scoped_lock lock(mutex_);
  return files_.empty() ? 0 : files_.front().bytes;
}

std::uint32_t FinishedSegments::deleted() const {
  const std::scoped_lock lock(mutex_);
  return deleted_;
}

}  // namespace collsight::record
