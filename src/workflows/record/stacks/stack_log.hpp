// Keeps one process's newest samples in the recording's folder.
#pragma once

#include <sys/types.h>

#include "trace/stacks_file.hpp"

namespace collsight::record {

/// Makes no file before the first sample. What cannot be written yet waits, up to the size of a file.
class StackLog {
 public:
  StackLog(const std::filesystem::path& folder, pid_t process);
  StackLog(const StackLog&) = delete;
  StackLog& operator=(const StackLog&) = delete;
  ~StackLog() { flush(); }

  void add(const StackSample& sample);
  /// The folder may be shared by a thousand ranks, so samples wait in memory until this.
  void flush();

 private:
  [[nodiscard]] std::string file(int number) const;
  void begin_file();

  std::filesystem::path folder_;
  StacksHeader header_;
  StacksEncoder encoder_;
  int number_ = 0;
  Bytes written_ = 0;  ///< To this file.
  std::string waiting_;
};

}  // namespace collsight::record
