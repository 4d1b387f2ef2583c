// One writer's segments and summary, read a part at a time. Times are on its host's monotonic clock.
#pragma once

#include "base/time_span.hpp"
#include "probes/summary/summariser.hpp"
#include "trace/writer_trace.hpp"

namespace collsight {

class WriterFiles {
 public:
  /// `files` are by number, so that a summary comes last. Where that is missing or ends early, the segments
  /// are read through, to make up for it.
  explicit WriterFiles(std::vector<SegmentReader> files);

  /// The process and its communicators, with no events. It can be taken once.
  WriterTrace take_outline() { return std::move(outline_); }
  [[nodiscard]] std::span<const SegmentReader> files() const { return files_; }
  [[nodiscard]] std::span<const SegmentReader> segments() const;
  [[nodiscard]] bool records_collectives() const;

  /// Where it has every event.
  [[nodiscard]] const TimeSpans& held() const { return held_; }
  /// Where its events were deleted.
  [[nodiscard]] TimeSpans deleted() const { return without(life_, held_); }
  [[nodiscard]] Bytes held_bytes() const;

  [[nodiscard]] summary::Summary summary() const;
  /// By slot.
  [[nodiscard]] const std::map<int, std::uint64_t>& calls() const { return calls_; }
  /// From the first to the last event of its last stretch with a call.
  [[nodiscard]] std::optional<TimeSpan> last_calls() const { return last_calls_; }

  /// All its events since the last deletion.
  [[nodiscard]] WriterTrace read_latest() const;
  /// The calls made in `span`, each with its end if that came by one of `later`, which rise. Neighbouring
  /// spans share no call, and lose none. Empty if it has no events there.
  std::optional<WriterTrace> read(const TimeSpan& span, std::span<const Nanos> later);

  /// Its records of that time, and each fact and clock pair near it once. Gives how many blocks were damaged.
  std::size_t for_each_record(const TimeSpan& span, const std::function<void(const RawRecord&)>& visit) const;

  [[nodiscard]] std::uint64_t ticks_at(Nanos time) const;
  [[nodiscard]] std::span<const format::ClockPair> clock_pairs() const { return pairs_; }
  [[nodiscard]] const FactJoiner& summary_facts() const { return summary_facts_; }

 private:
  /// A segment that has been read through once.
  struct SegmentIndex {
    SegmentReader segment;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> block_ticks;  ///< The first and the last.
    std::vector<std::pair<RawRecord, std::vector<format::Word>>>
        standing;  ///< Facts and clock pairs, with their payloads.
  };

  void summarise_segments(Nanos after, WriterLog& facts);
  void find_held_spans();
  [[nodiscard]] bool may_hold(std::size_t segment, std::uint64_t from, std::uint64_t until) const;
  const SegmentIndex& index(std::size_t segment);

  std::vector<SegmentReader> files_;
  std::vector<std::uint64_t> first_ticks_;  ///< Of each segment's first block, or 0 if it has none.
  std::vector<format::ClockPair> pairs_;
  WriterTrace outline_;
  FactJoiner summary_facts_;
  TimeSpan life_;
  TimeSpans held_;
  std::size_t summarised_ = 0;  ///< How many stretches its summary had at first.
  summary::Summary made_;       ///< What follows those.
  std::map<int, std::uint64_t> calls_;
  std::optional<TimeSpan> last_calls_;
  std::map<std::size_t, SegmentIndex> indexes_;
};

}  // namespace collsight
