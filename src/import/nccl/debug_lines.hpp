// Gathers NCCL's own messages by process.
#pragma once

#include <map>
#include <string>

#include "import/streams/log_line.hpp"
#include "trace/debug_log.hpp"

namespace collsight::imports {

class DebugReader {
 public:
  explicit DebugReader(std::string file) : file_(std::move(file)) {}

  void read(const NcclMessage& message, std::size_t line);
  DebugLog take() { return std::move(log_); }

 private:
  void read_warning(const NcclMessage& message, std::size_t line);

  std::string file_;
  DebugLog log_;
  std::map<std::pair<std::string, int>, std::size_t> processes_;
  std::map<std::string, std::size_t> warnings_;
};

/// Adds another file's.
void merge(DebugLog& log, DebugLog more);

/// The name and the value in "NCCL_ALGO set by environment to Tree".
std::optional<std::pair<std::string, std::string>> setting_in(std::string_view message);

/// "NCCL 2.28.9" from "NCCL version 2.28.9+cuda12.8". Empty for another message.
std::string library_in(std::string_view message);

}  // namespace collsight::imports
