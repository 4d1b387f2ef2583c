// A writer's summary of its whole life. It is laid out as a segment, but only grows, and outlives rotation.
#pragma once

#include "probes/format/block_packer.hpp"
#include "probes/summary/anomalies.hpp"
#include "probes/summary/summariser.hpp"
#include "probes/writer/destination.hpp"

namespace collsight::record {

class SummaryFile {
 public:
  explicit SummaryFile(Destination destination);

  /// The records from word `first` to before word `end`.
  void add(const format::Block& block, std::size_t first, std::size_t end, const format::ClockPair& now);
  void lose(std::int64_t ns) { summariser_.lose(ns); }

  /// Writes the stretches that are over, or all of them if the writer is. It has the segments around an
  /// anomaly kept.
  void flush(const format::WriterStatus& status);

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  [[nodiscard]] bool is_wanted(const format::ClockPair& now) const;
  [[nodiscard]] bool write(format::WriterStatus status);

  Destination to_;
  std::string name_;
  summary::Summariser summariser_;
  summary::AnomalyWatch anomalies_;
  format::BlockPacker unwritten_;
  bool changed_ = false;
  bool has_stretches_ = false;
  bool given_up_ = false;
  std::int64_t next_clock_ns_ = 0;
  std::uint64_t header_bytes_ = 0;  ///< 0 until the file is made.
  std::uint64_t full_blocks_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace collsight::record
