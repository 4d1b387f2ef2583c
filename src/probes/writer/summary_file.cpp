#include "probes/writer/summary_file.hpp"

#include <sys/resource.h>

#include <cmath>

#include "probes/writer/clock.hpp"
#include "probes/writer/segment.hpp"

namespace collsight::record {
namespace {

/// A process may open one short-lived writer after another. Until it is this old, or has filled a segment,
/// a writer's own events serve as its summary.
constexpr std::int64_t kLeastAgeNs = 60'000'000'000;
/// By then all records of a stretch have been sealed.
constexpr std::int64_t kSealedAfterNs = 250'000'000;
constexpr std::int64_t kLongestClockGapInSummaryNs = 600'000'000'000;
/// What waits in memory for a full disk: three days of one rank. Then the summary ends.
constexpr std::size_t kMostUnwrittenBlocks = 64;

bool may_grow_to(std::uint64_t bytes) {
  rlimit file_size{};
  return ::getrlimit(RLIMIT_FSIZE, &file_size) == 0 && bytes <= file_size.rlim_cur;
}

}  // namespace

SummaryFile::SummaryFile(Destination destination)
    : to_(std::move(destination)),
      name_(to_.stem.substr(0, to_.stem.size() - 1) + std::string(format::kSummarySuffix)),
      summariser_(to_.began) {}

void SummaryFile::add(const format::Block& block, std::size_t first, std::size_t end,
                      const format::ClockPair& now) {
  if (given_up_) return;
  const double ns_per_tick = static_cast<double>(now.monotonic_ns - to_.began.monotonic_ns) /
                             static_cast<double>(std::max<std::uint64_t>(now.ticks - to_.began.ticks, 1));
  for (auto words = std::span(block.words).first(end).subspan(first); !words.empty();) {
    const std::size_t length = format::head_words(words[0]);
    if (length == 0 || length > words.size()) return;
    format::RawRecord record = format::record_at(words, block.header.thread, block.header.ticks);
    const auto ago = static_cast<double>(static_cast<std::int64_t>(now.ticks - record.ticks));
    if (summariser_.add(record, now.monotonic_ns - static_cast<std::int64_t>(ago * ns_per_tick))) {
      record.thread = format::BlockPacker::kOwnThread;
      unwritten_.add(record);
    }
    words = words.subspan(length);
  }
}

bool SummaryFile::is_wanted(const format::ClockPair& now) const {
  return has_stretches_ && (header_bytes_ > 0 || now.monotonic_ns - to_.began.monotonic_ns > kLeastAgeNs ||
                            to_.finished->has_any_of(to_.writer));
}

bool SummaryFile::write(format::WriterStatus status) {
  // It is opened anew each time: a job that closes all its files could have given the number to another.
  const OpenFile file(to_.folder + "/" + name_, O_WRONLY | O_NOFOLLOW | (header_bytes_ == 0 ? O_CREAT : 0));
  if (header_bytes_ == 0) {
    const std::string header = make_header(to_.writer, format::kSummaryNumber, to_.began, to_.fields);
    if (!file.write(header.data(), header.size(), 0)) {
      ::unlink((to_.folder + "/" + name_).c_str());
      return false;
    }
    bytes_ = header_bytes_ = header.size();
  }
  Mirror::Changes changes;
  std::uint64_t number = full_blocks_;
  for (const format::Block& block : unwritten_.blocks()) {
    const std::uint64_t at = header_bytes_ + number * format::kBlockBytes;
    const std::uint64_t end = std::max(bytes_, at + format::kBlockBytes);
    // The words come first, so that no reader meets a seal without them.
    if (!may_grow_to(end) || !to_.share->allows(end - bytes_) ||
        !file.write(block.words.data(), sizeof(block.words), at + sizeof(block.header)) ||
        !file.write(&block.header, sizeof(block.header), at))
      return false;
    bytes_ = end;
    changes.blocks.insert(number++);
  }
  full_blocks_ = number - 1;
  unwritten_.release_full();
  status.blocks = static_cast<std::uint16_t>(std::min<std::uint64_t>(number, UINT16_MAX));
  const bool whole = file.write(&status, sizeof(status), offsetof(format::SegmentHeader, status));
  if (to_.mirror) to_.mirror->note(name_, std::move(changes));
  return whole;
}

void SummaryFile::flush(const format::WriterStatus& status) {
  const format::ClockPair now = read_clocks();
  const bool is_over = !format::is_open(status.state);
  summary::Summary fresh;
  is_over ? summariser_.take_all(fresh) : summariser_.take(now.monotonic_ns - kSealedAfterNs, fresh);
  for (const format::CallsChecksum& checksum : fresh.checksums) unwritten_.add(checksum, now.ticks);
  for (const format::StretchRecord& stretch : fresh.stretches) {
    unwritten_.add(stretch, now.ticks);
    if (const auto anomaly = anomalies_.add(stretch)) to_.finished->keep(*anomaly);
    changed_ = has_stretches_ = true;
  }
  if (!fresh.stretches.empty() && (is_over || now.monotonic_ns >= next_clock_ns_)) {
    unwritten_.add(format::ClockRecord{now}, now.ticks);
    next_clock_ns_ =
        now.monotonic_ns + std::min(now.monotonic_ns - to_.began.monotonic_ns, kLongestClockGapInSummaryNs);
  }
  if (!given_up_ && (changed_ || is_over) && is_wanted(now)) {
    changed_ = !write(status);
    given_up_ = unwritten_.blocks().size() > kMostUnwrittenBlocks;
  }
  if (!is_over || header_bytes_ == 0) return;
  to_.finished->add({.folder = to_.folder, .name = name_, .bytes = bytes_, .is_summary = true});
  if (to_.mirror) to_.mirror->note(name_, {.finished = true});
}

}  // namespace collsight::record
