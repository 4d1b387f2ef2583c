// Boils one writer's records down to a summary: a few sums for each stretch of time. It runs behind a job's
// threads, and in the reader for what has no summary. Times are nanoseconds on the monotonic clock.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "probes/format/raw_record.hpp"
#include "probes/summary/call_checksums.hpp"

namespace collsight::summary {

/// A stretch is at most this long, which makes 300 KiB a day.
constexpr std::int64_t kLongestStretchNs = 16'000'000'000;

/// What has come of the records so far.
struct Summary {
  std::vector<format::StretchRecord> stretches;  ///< Each slot's by time.
  std::vector<format::CallsChecksum> checksums;
};

class Summariser {
 public:
  /// Stretches end on multiples of their length on the wall clock, so that all ranks' end together.
  explicit Summariser(const format::ClockPair& began);

  /// Each thread's records come in order, and different threads' nearly so. True for a fact that a summary
  /// needs beside its sums, the first time that it comes.
  bool add(const format::RawRecord& record, std::int64_t ns);
  /// Some records of about this time will never come.
  void lose(std::int64_t ns);

  /// Takes the stretches that ended by then. Call it after every megabyte or so of records.
  void take(std::int64_t ns, Summary& into);
  void take_all(Summary& into);

 private:
  struct TimedKernel {
    std::uint32_t id = 0;  ///< Of its op or launch.
    std::uint32_t thread = 0;
    std::uint64_t start = 0;  ///< These two by the GPU's timer, where there is one.
    std::uint64_t end = 0;
    std::int64_t ns = 0;
    bool deferred = false;
  };
  struct Sums {
    format::StretchRecord record{};
    std::uint32_t called = 0;  ///< NCCL reports some calls with no op, and replayed ops with no call.
  };
  struct OfId {
    std::uint32_t id = 0;
    std::uint16_t slot = 0;
  };
  /// The end of a stretch, and a slot.
  using Key = std::pair<std::int64_t, std::uint16_t>;

  [[nodiscard]] std::int64_t end_of_stretch(std::int64_t ns) const;
  Sums& sums(std::uint16_t slot, std::int64_t ns);
  bool add_fact(const format::RawRecord& piece);
  void add_op(const format::OpRecord& op, std::int64_t ns);
  void end_kernel(std::uint32_t id, std::uint32_t thread, std::uint64_t end, std::int64_t ns);
  [[nodiscard]] std::uint16_t slot_of_comm(std::uint32_t comm) const;
  void set_slot(std::uint32_t id, std::uint16_t slot);
  [[nodiscard]] const OfId* slot_of_id(std::uint32_t id) const;
  bool count_kernel(const TimedKernel& kernel);

  format::ClockPair began_;
  std::map<Key, Sums> open_;
  Sums* recent_ = nullptr;
  std::int64_t recent_end_ns_ = 0;
  std::int64_t taken_until_ns_ = INT64_MIN;
  std::set<std::uint16_t> incomplete_;  ///< The slots whose next stretch lacks something.
  std::uint64_t written_bytes_ = 0;

  std::set<std::uint32_t> stated_;
  std::uint32_t last_stated_comm_ = 0;  ///< A reader could not tell whose the checksums of later ones are.
  std::map<std::uint32_t, std::uint16_t> slots_;  ///< By communicator.
  std::set<std::uint16_t> all_slots_;
  std::vector<OfId> slots_by_id_;     ///< Empty while the process has one rank.
  std::vector<TimedKernel> running_;  ///< Like that, by the low bits of the id.
  std::vector<TimedKernel> ended_;
  /// By thread and slot: time before this has been counted.
  std::map<std::pair<std::uint32_t, std::uint16_t>, std::uint64_t> counted_until_;
  CallChecksums checksums_;
};

}  // namespace collsight::summary
