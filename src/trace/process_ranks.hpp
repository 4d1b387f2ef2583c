// Shares out what a process recorded among its ranks. Most processes have one; a program that drives several
// GPUs has one for each.
#pragma once

#include "trace/runs.hpp"

namespace collsight {

class ProcessRanks {
 public:
  /// Adds the process's ranks to `ranks`, except those that are there already.
  ProcessRanks(ProcessWriters& process, std::map<int, Rank>& ranks);

  /// Null for a slot that has only communicators of one rank.
  [[nodiscard]] Rank* of_slot(int slot) const;
  /// Null unless exactly one rank is known to use the thread, or the process has only one.
  [[nodiscard]] Rank* of_thread(std::uint32_t thread) const;
  /// All ranks on the device.
  [[nodiscard]] std::set<Rank*> of_device(int device) const;

 private:
  void share(const WriterTrace& writer, Rank& rank) const;

  std::map<int, Rank*> slots_;
  std::map<std::uint32_t, std::set<Rank*>> threads_;
  std::map<int, std::set<Rank*>> devices_;
};

}  // namespace collsight
