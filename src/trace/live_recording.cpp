#include "trace/live_recording.hpp"

#include "base/parallel.hpp"
#include "trace/assembly.hpp"
#include "trace/liveness.hpp"

namespace collsight {
namespace {

/// The log forgets after this many blocks, or half as many as it holds.
constexpr std::size_t kBlocksBetweenForgetting = 16;
/// About what an op and its times take of a block.
constexpr std::size_t kOpsInBlock = 128;

/// The number of the segment in which the last `window` of progress begins.
std::uint32_t first_in_window(std::span<const SegmentReader> segments, Nanos window) {
  std::optional<Nanos> last_progress;
  for (std::size_t at = segments.size() - 1; at > 0; --at) {
    // A segment is made ahead of its use, so the next one's making dates this one.
    const Nanos made{segments[at].header().clocks[1].monotonic_ns % (std::int64_t{1} << 60U)};
    if (follows_deleted(segments, at) || (last_progress && made < *last_progress - window))
      return segments[follows_deleted(segments, at) ? at : at - 1].header().number;
    if (last_progress) continue;
    SegmentReader(segments[at]).read_new([&](std::span<const RawRecord> records) {
      if (std::ranges::count(records, format::OpRecord::kType, &RawRecord::type) > 0) last_progress = made;
    });
  }
  return 0;
}

}  // namespace

void LiveRecording::forget_old(std::span<const SegmentReader> segments, WriterLog& log) const {
  constexpr std::uint64_t kTicks = 1'000'000'000;
  std::vector<format::ClockPair> pairs = log.clocks;
  pairs.insert(pairs.end(), segments.back().header().clocks.begin(), segments.back().header().clocks.end());
  const double window = std::min(1e18, kTicks * share(window_, TickClock(std::move(pairs)).span(kTicks)));
  log.forget_before(log.progress_ticks - std::min(log.progress_ticks, static_cast<std::uint64_t>(window)));
}

void LiveRecording::read_news(std::span<SegmentReader> segments, Followed& writer) const {
  if (!writer.first_segment) writer.first_segment = first_in_window(segments, window_);
  std::size_t blocks = 0;
  for (SegmentReader& segment : segments) {
    const bool is_old = segment.header().number < *writer.first_segment;
    writer.log.forgot |= is_old;
    if (is_old) continue;
    segment.read_new([&](std::span<const RawRecord> records) {
      writer.log.add_all(records);
      if (++blocks < std::max(kBlocksBetweenForgetting, writer.log.ops.size() / kOpsInBlock / 2)) return;
      blocks = 0;
      forget_old(segments, writer.log);
    });
  }
}

std::optional<Trace> LiveRecording::look() {
  const Nanos read_at = std::chrono::steady_clock::now().time_since_epoch();
  catalogue_.scan(folder_);
  const std::vector<Catalogue::Attempt> attempts = catalogue_.newest_first();
  if (attempts.empty() || attempts.front().under_rccl) return std::nullopt;

  std::vector<std::pair<std::span<SegmentReader>, Followed*>> sources;
  for (const auto& [id, files] : attempts.front().writers) {
    if (const auto segments = without_summary(std::span(*files)); !segments.empty())
      sources.emplace_back(segments, &writers_[id]);
  }
  std::erase_if(writers_, [&](const auto& each) { return !attempts.front().writers.contains(each.first); });
  // All files are read before any is worked on, so that the ranks are seen at nearly one moment.
  for_each_index(sources.size(), [&](std::size_t at) { read_news(sources[at].first, *sources[at].second); });
  std::vector<WriterTrace> writers(sources.size());
  for_each_index(sources.size(), [&](std::size_t at) {
    const auto [segments, writer] = sources[at];
    forget_old(segments, writer->log);
    writers[at] = make_writer_trace(segments, writer->log);
  });
  std::vector<RecordedRun> runs = split_into_runs(std::move(writers));
  const auto newest = std::ranges::find_if(runs, has_ranks);
  if (newest == runs.end()) return std::nullopt;
  std::uint64_t signs = 0;
  for (const auto& [segments, writer] : sources) {
    for (const SegmentReader& segment : segments) signs += segment.header().status.alive_ticks;
  }
  if (std::exchange(signs_of_life_, signs) != signs) changed_at_ = read_at;
  Trace trace = assemble(std::move(*newest));
  trace.running = read_at - changed_at_ < kLongestSilence && std::ranges::any_of(trace.ranks, may_live);
  return trace;
}

}  // namespace collsight
