// One writer's records, joined by their ids as they arrive in any order. Times are still its counter's.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "base/time_span.hpp"
#include "trace/segment_reader.hpp"

namespace collsight {

template <class Record>
struct Stamped {
  Record record{};
  std::uint64_t ticks = 0;  ///< 0 if the record has not been seen.
  std::uint32_t thread = 0;
};

/// When the channels of an op, or the kernels of a launch, began and ended.
struct LoggedTimes {
  std::uint64_t first_start_ticks = 0;
  std::uint64_t first_start_gpu_ns = 0;
  std::uint64_t last_end_ticks = 0;
  std::uint64_t last_end_gpu_ns = 0;
  std::uint16_t starts = 0;
  std::uint16_t ends = 0;

  void add_start(std::uint64_t ticks, std::uint64_t gpu_ns);
  void add_end(std::uint64_t ticks, std::uint64_t gpu_ns);
};

struct LoggedOp : LoggedTimes {
  Stamped<format::CallRecord> call;
  Stamped<format::OpRecord> op;
  std::uint32_t id = 0;
  std::uint32_t launch = 0;  ///< 0 unless it has stamps.
  std::uint32_t channel_thread = 0;

  /// When it was called, or else enqueued; 0 if neither has been seen.
  [[nodiscard]] std::uint64_t made_ticks() const { return call.ticks != 0 ? call.ticks : op.ticks; }
};

struct LoggedStep {
  std::array<std::uint64_t, 5> ticks{};  ///< By `format::StepState`.
  std::uint32_t number = 0;
  std::uint32_t bytes = 0;
};

struct LoggedTransfer {
  Stamped<format::TransferRecord> start;
  std::uint64_t end_ticks = 0;
  std::vector<LoggedStep> steps;
};

class WriterLog {
 public:
  void add(const RawRecord& record);
  void add_all(std::span<const RawRecord> records);

  /// Null if no record has that id.
  [[nodiscard]] const LoggedOp* find(std::uint32_t id) const;

  /// Drops what was over before `ticks`, except for facts.
  void forget_before(std::uint64_t ticks);

  /// The end of the longest pause in its calls between those two.
  [[nodiscard]] std::uint64_t quietest_between(std::uint64_t from, std::uint64_t until) const;
  /// Whether the last timed op that was made before `ticks` has not ended.
  [[nodiscard]] bool awaits_a_call_before(std::uint64_t ticks) const;
  /// Keeps the ops that were made between those two, and all else that happened then. The kernel probe's
  /// records have monotonic times, and go by `span`.
  void keep_between(std::uint64_t from, std::uint64_t until, const TimeSpan& span);

  std::vector<format::ClockPair> clocks;
  FactJoiner facts;
  std::vector<LoggedOp> ops;
  std::unordered_map<std::uint32_t, LoggedTimes> launches;
  std::unordered_map<std::uint32_t, format::CallSize> call_sizes;
  std::unordered_map<std::uint32_t, LoggedTransfer> transfers;
  std::vector<Stamped<format::MarkRecord>> marks;
  std::vector<Stamped<format::ThreadSampleRecord>> samples;
  std::vector<Stamped<format::BulkWriteRecord>> writes;
  std::vector<Stamped<format::GpuActivityRecord>> activities;
  std::vector<Stamped<format::SocketUseRecord>> socket_uses;
  std::vector<Stamped<format::SocketMoveRecord>> socket_moves;

  std::uint64_t newest_ticks = 0;
  /// Of the newest call, op, kernel or byte moved: while a job hangs, this stands still.
  std::uint64_t progress_ticks = 0;
  bool forgot = false;

 private:
  /// Ids come in runs, so a page of neighbours is looked up once for many records.
  using Page = std::array<std::uint32_t, 64>;

  LoggedOp& op(std::uint32_t id);
  std::uint32_t& place_of(std::uint32_t id);
  void add_step(const RawRecord& record);
  void add_sample(const RawRecord& record);
  void forget_events(std::uint64_t from, std::uint64_t until);
  void place_ops_anew();

  std::unordered_map<std::uint32_t, Page> pages_;  ///< One more than each id's place in `ops`.
  std::pair<const std::uint32_t, Page>* recent_ = nullptr;
};

}  // namespace collsight
