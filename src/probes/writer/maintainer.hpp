// All the work that recording threads must not do: ahead of them it reserves and faults in blocks, and behind
// them it seals blocks, sums them up and takes them out of memory.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "probes/writer/facts.hpp"
#include "probes/writer/segment_chain.hpp"
#include "probes/writer/summary_file.hpp"

namespace collsight::record {

/// A crash ends a process only 100 ms or so before the others, and readers are to see which was first.
constexpr std::chrono::milliseconds kSignPeriod{10};

class Maintainer {
 public:
  /// Offers the first blocks. `folder` is the user's, for messages. Throws if there is no room for any.
  Maintainer(Destination destination, std::string folder, std::shared_ptr<Facts> facts);

  /// Gives the time until the next pass is due.
  std::chrono::nanoseconds pass();
  void finish(format::WriterState state);

 private:
  struct Begun {
    std::uint64_t number;
    std::int64_t since_ns;  ///< When it was first seen, or when its cursor was told to leave.
    bool evicted = false;
  };

  void measure_pace(std::int64_t now_ns, std::uint64_t taken);
  void reserve_ahead(std::uint64_t taken);
  void fault_ahead();
  void seal_begun(std::int64_t now_ns, std::uint64_t taken);
  void seal(std::uint64_t number, format::Block& block);
  void report(format::WriterState state);

  SummaryFile summary_;
  SegmentChain chain_;
  std::string folder_;
  std::shared_ptr<Facts> facts_;
  bool lost_ = false;

  std::vector<Begun> begun_;  ///< Taken, and not yet finished.
  std::uint64_t seen_ = 0;
  std::uint64_t faulted_ = 0;
  std::uint64_t facts_segment_ = 0;
  bool facts_due_ = false;

  std::int64_t window_start_ns_ = 0;
  std::uint64_t window_first_ = 0;
  std::uint64_t last_window_blocks_ = 0;
  std::uint64_t pace_ = 0;  ///< Blocks taken in a pass's period.

  std::int64_t began_ns_ = 0;
  std::int64_t next_clock_ns_ = 0;
  std::int64_t next_pass_ns_ = 0;  ///< Until then, unless blocks are taken, a pass only gives a sign of life.
  format::WriterStatus status_{};
};

}  // namespace collsight::record
