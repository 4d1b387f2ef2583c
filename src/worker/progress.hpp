// A rank's side of its progress file.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string>
#include <thread>

#include "launch/progress_file.hpp"

namespace collsight::bench {

/// Keeps a rank's file, from a thread of its own: silence means that the process is gone or frozen. It ends
/// the process if the process's parent dies, so that no rank is left holding a GPU.
class ProgressLog {
 public:
  explicit ProgressLog(std::filesystem::path file);

  void count_call() { calls_.fetch_add(1, std::memory_order_relaxed); }
  void begin_series(std::size_t completed, std::string text);
  /// A new state is written at once.
  void report(RankState state, std::string text);

 private:
  bool write();

  std::filesystem::path file_;
  std::atomic<std::uint64_t> calls_{0};
  std::mutex mutex_;
  std::condition_variable_any wake_;
  Progress progress_;
  std::jthread writer_;
};

}  // namespace collsight::bench
