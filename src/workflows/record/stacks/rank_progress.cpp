#include "workflows/record/stacks/rank_progress.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "probes/writer/system_files.hpp"

namespace collsight::record {
namespace {

constexpr std::size_t kMostCallers = 16;

/// The types between these are NCCL's events. Of those, only marks go on in an idle process.
bool is_progress(std::uint8_t type) {
  return type >= format::CallRecord::kType && type < format::ThreadSampleRecord::kType &&
         type != format::MarkRecord::kType;
}

}  // namespace

RankProgress::RankProgress(pid_t process) : process_(process) { find_open_segments(); }

void RankProgress::find_open_segments() {
  std::map<std::filesystem::path, SegmentReader> open;
  const std::string descriptors = fmt::format("/proc/{}/fd/", process_);
  // A forked data loader holds its parent's segments too.
  const std::string own_name = fmt::format(".{}.nccl.", process_);
  for (const std::string& number : names_in(descriptors)) {
    std::error_code closed;
    const std::filesystem::path path = std::filesystem::read_symlink(descriptors + number, closed);
    if (path.extension() != format::kSegmentSuffix ||
        path.filename().string().find(own_name) == std::string::npos)
      continue;
    if (auto known = segments_.extract(path)) open.insert(std::move(known));
    try {
      open.try_emplace(path, path);
    } catch (const Error&) {
      // It has no header yet.
      continue;
    }
  }
  segments_ = std::move(open);
}

void RankProgress::note_caller(std::uint32_t thread) {
  if (is_caller(thread)) return;
  callers_.push_front(thread);
  if (callers_.size() > kMostCallers) callers_.pop_back();
}

bool RankProgress::is_caller(std::uint32_t thread) const {
  return std::ranges::find(callers_, thread) != callers_.end();
}

std::size_t RankProgress::new_events() {
  std::size_t events = 0;
  std::set<std::filesystem::path> read;
  const auto read_unread = [&] {
    bool all_alive = !segments_.empty();
    for (auto& [path, segment] : segments_) {
      if (!read.insert(path).second) continue;
      const std::uint64_t alive = segment.header().status.alive_ticks;
      segment.read_new([&](std::span<const RawRecord> records) {
        for (const RawRecord& record : records) {
          events += is_progress(record.type) ? 1 : 0;
          if (record.type == format::CallRecord::kType || record.type == format::OpRecord::kType)
            note_caller(record.thread);
        }
      });
      all_alive &= segment.header().status.alive_ticks != alive;
    }
    return all_alive;
  };
  // A writer stamps each segment that it holds ten times a second, so an old stamp means that it may have
  // moved on.
  if (!read_unread()) {
    find_open_segments();
    read_unread();
  }
  return events;
}

}  // namespace collsight::record
