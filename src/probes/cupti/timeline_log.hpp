// VTimeline's text log: its path, its two lines for each kernel, and its rotation.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "probes/cupti/activity.hpp"
#include "probes/writer/system_files.hpp"

namespace collsight::cupti {

class TimelineLog {
 public:
  /// Appends to the file that VTimeline's variables name. Throws if it cannot be opened.
  TimelineLog();

  void add(const KernelRecord& kernel);

  /// Writes what was added, and gives the number of kernels lost to the disk since the last call.
  std::uint64_t flush();

 private:
  void add_line(std::uint64_t time, const KernelRecord& kernel, char edge);
  void write_out();
  bool open_file();
  [[nodiscard]] std::string path(int age) const;

  std::string stem_;
  std::string rank_;
  std::string pending_;
  std::uint64_t pending_kernels_ = 0;
  std::uint64_t lost_kernels_ = 0;
  std::uint64_t file_bytes_ = 0;
  std::optional<record::OpenFile> file_;  ///< Empty unless it is open.
};

}  // namespace collsight::cupti
