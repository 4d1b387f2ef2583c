// VTimeline's text log: its path, its two lines for each kernel, and its rotation.
#pragma once

#include <cstdint>
#include <string>

#include "probes/cupti/activity.hpp"

namespace collsight::cupti {

class TimelineLog {
 public:
  /// Appends to the file that VTimeline's variables name. Throws if it cannot be opened.
  TimelineLog();
  TimelineLog(const TimelineLog&) = delete;
  TimelineLog& operator=(const TimelineLog&) = delete;
  ~TimelineLog();

  void add(const KernelRecord& kernel);

  /// Writes what was added, and gives the number of kernels lost to the disk since the last call.
  std::uint64_t flush();

 private:
  void add_line(std::uint64_t time, const KernelRecord& kernel, char edge);
  void write_out();
  bool open_file();
  void rotate();
  [[nodiscard]] std::string path(int age) const;

  std::string stem_;
  std::string rank_;
  std::string pending_;
  std::uint64_t pending_kernels_ = 0;
  std::uint64_t lost_kernels_ = 0;
  std::uint64_t file_bytes_ = 0;
  int file_ = -1;
};

}  // namespace collsight::cupti
