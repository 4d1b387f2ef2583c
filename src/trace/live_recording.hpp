// The newest run in a folder that a job is still writing to. Each look reads only what is new.
#pragma once

#include <filesystem>
#include <optional>

#include "trace/catalogue.hpp"
#include "trace/trace.hpp"
#include "trace/writer_log.hpp"

namespace collsight {

class LiveRecording {
 public:
  /// Keeps the last `window` of each rank's progress, so that memory stays flat.
  LiveRecording(std::filesystem::path folder, Nanos window) : folder_(std::move(folder)), window_(window) {}

  /// Empty until the first segment appears.
  std::optional<Trace> look();

 private:
  struct Followed {
    WriterLog log;
    std::optional<std::uint32_t> first_segment;  ///< Those before it were over long before the first look.
  };

  void forget_old(std::span<const SegmentReader> segments, WriterLog& log) const;
  void read_news(std::span<SegmentReader> segments, Followed& writer) const;

  std::filesystem::path folder_;
  Nanos window_;
  Catalogue catalogue_;
  std::map<std::uint64_t, Followed> writers_;
  std::uint64_t signs_of_life_ = 0;  ///< Changes whenever any writer shows one.
  Nanos changed_at_{};
};

}  // namespace collsight
