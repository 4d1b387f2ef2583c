// Writes one process's segment by hand, with times of the test's choosing.
#pragma once

#include <cstring>
#include <filesystem>
#include <map>
#include <memory>

#include "base/units.hpp"
#include "probes/format/fields.hpp"
#include "probes/format/records.hpp"

namespace collsight::test {

/// How a host's clocks differ from true time.
struct ClockFault {
  Nanos offset{};
  double drift_ppm = 0;
  Nanos set_back{};  ///< The wall clock alone.
};

class SegmentBuilder {
 public:
  static constexpr std::uint32_t kCaller = 100;
  static constexpr std::uint32_t kProxy = 101;

  /// `process` adds to or replaces the usual fields of rank `rank` of `ranks`. Times count from `began`.
  SegmentBuilder(const std::filesystem::path& folder, int rank, int ranks, format::Fields process = {},
                 ClockFault clock = {}, Nanos began = {});

  template <class Record>
  void add(Nanos time, const Record& record, std::uint32_t thread = kCaller) {
    add_bytes(time, Record::kType, &record, sizeof(record), thread);
  }
  std::uint32_t fact(Nanos time, const format::Fields& fields);
  std::uint32_t next_id() { return ++ids_; }

  /// Gives its number.
  std::uint32_t communicator(std::uint64_t id, int rank, int ranks, int nodes = 2);

  /// Fills in the op's id, and its `seq` and `order` as the probe would. Gives the id.
  std::uint32_t enqueue(Nanos time, format::OpRecord op);
  void start(Nanos time, std::uint32_t op, std::uint32_t channel = 0, Nanos noticed_after = {});
  void end(Nanos time, std::uint32_t op, std::uint32_t channel = 0, Nanos noticed_after = {});

  /// The state `open` leaves the file as a kill at `time` does.
  void finish(Nanos time, format::WriterState state, std::uint64_t dropped = 0);

  [[nodiscard]] std::int64_t monotonic_ns(Nanos time) const;
  [[nodiscard]] std::uint64_t ticks(Nanos time) const;
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  void add_bytes(Nanos time, std::uint8_t type, const void* payload, std::size_t bytes, std::uint32_t thread);
  void flush(format::Block& block) const;
  [[nodiscard]] format::ClockPair clocks(Nanos time) const;

  std::filesystem::path path_;
  ClockFault clock_;
  Nanos began_;
  std::map<std::uint32_t, std::unique_ptr<format::Block>> blocks_;
  std::uint32_t ids_ = 0;
  std::uint32_t communicators_ = 0;
  std::map<std::uint32_t, std::uint32_t> orders_;
  std::map<std::array<std::int32_t, 3>, std::uint32_t> seqs_;
};

/// A timed all-reduce of `count` floats on ring and Simple.
format::OpRecord all_reduce(std::uint32_t comm, std::uint64_t count = 1024);
format::OpRecord message(std::uint32_t comm, std::uint8_t function, int peer, std::uint64_t count = 1024);

}  // namespace collsight::test
