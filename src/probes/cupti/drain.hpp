// Turns CUPTI's full buffers into records and log lines. Not thread-safe.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>

#include "probes/cupti/api.hpp"
#include "probes/cupti/buffers.hpp"
#include "probes/cupti/names.hpp"
#include "probes/cupti/timeline_log.hpp"
#include "probes/format/records.hpp"

namespace collsight::cupti {

class Drain {
 public:
  bool records = false;
  std::optional<TimelineLog> log;

  /// Call only while CUPTI's clock and drop count are the probe's.
  void empty(const Api& api, Buffers& buffers);

  /// Activities lost since the last call.
  std::uint64_t take_lost();

 private:
  /// Room for the few thousand kernels of a large model.
  static constexpr std::size_t kNameBytes = std::size_t{1} << 20U;

  void follow_clock(const Api& api);
  bool is_finished(std::uint64_t start, std::uint64_t end);
  void take(const ActivityKind& kind);
  template <class Record>
  void append(const Record& from, format::GpuActivityRecord activity);

  Names names_{kNameBytes};
  std::bitset<256> described_devices_;
  std::int64_t clock_lead_ns_ = 0;  ///< Of CUPTI's clock over the monotonic one.
  std::uint64_t lost_ = 0;
  std::uint64_t unreported_ = 0;
};

}  // namespace collsight::cupti
