#include "probes/writer/finished_segments.hpp"

#include <algorithm>
#include <utility>

namespace collsight::record {
namespace {

constexpr std::size_t kMostUnfinishedAnomalies = 64;
/// An earlier writer's summary goes after any segment that is spared.
constexpr double kWorthOfSummary = 2;

void spare_for(const summary::Anomaly& anomaly, FinishedSegments::File& file) {
  // What the job did after the change says most, so as long again is kept after it.
  const std::int64_t until_ns = anomaly.until_ns + (anomaly.until_ns - anomaly.from_ns) / 2;
  if (file.from_ns <= until_ns && file.until_ns >= anomaly.from_ns)
    file.worth = std::max(file.worth, anomaly.worth);
}

}  // namespace

void FinishedSegments::add(File file) {
  const std::scoped_lock lock(mutex_);
  for (const summary::Anomaly& anomaly : unfinished_) spare_for(anomaly, file);
  if (file.is_summary) file.worth = kWorthOfSummary;
  last_writer_ = file.writer;
  bytes_ += files_.emplace_back(std::move(file)).bytes;
}

void FinishedSegments::keep(const summary::Anomaly& anomaly) {
  const std::scoped_lock lock(mutex_);
  for (File& file : files_) spare_for(anomaly, file);
  if (unfinished_.size() == kMostUnfinishedAnomalies) unfinished_.pop_front();
  unfinished_.push_back(anomaly);
}

std::deque<FinishedSegments::File>::const_iterator FinishedSegments::next_to_go() const {
  const auto plain = std::ranges::find(files_, 0, &File::worth);
  if (plain == files_.begin()) return plain;
  // The recent past is what shows a hang, so it has at least half of the room, and no holes.
  auto recent = files_.end();
  for (std::uint64_t bytes = 0; 2 * bytes < bytes_ && std::prev(recent) != files_.begin();)
    bytes += (--recent)->bytes;
  return std::ranges::min_element(files_.begin(), recent, {}, &File::worth);
}

std::optional<FinishedSegments::File> FinishedSegments::take_oldest(std::uint64_t least_left) {
  const std::scoped_lock lock(mutex_);
  const auto next = next_to_go();
  if (next == files_.end() || bytes_ - next->bytes < least_left) return std::nullopt;
  File oldest = *next;
  files_.erase(next);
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
  const auto next = next_to_go();
  return next == files_.end() ? 0 : next->bytes;
}

std::uint32_t FinishedSegments::deleted() const {
  const std::scoped_lock lock(mutex_);
  return deleted_;
}

bool FinishedSegments::has_any_of(std::uint64_t writer) const {
  const std::scoped_lock lock(mutex_);
  return last_writer_ == writer;
}

}  // namespace collsight::record
