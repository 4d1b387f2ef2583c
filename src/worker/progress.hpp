// How far a rank has come: a file to which it adds a line several times a second, for collsight to watch.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/units.hpp"
#include "model/supervision.hpp"

namespace collsight::bench {

std::filesystem::path progress_file(const std::filesystem::path& folder, int rank);

/// The file's last whole line, if it has one.
std::optional<Progress> read_progress(const std::filesystem::path& file);

/// Adds a line, with the time now. False if it cannot.
bool append_progress(const std::filesystem::path& file, Progress progress);

/// Keeps a rank's file, from a thread of its own: silence means that the process is gone or frozen. It ends
/// the process if the process's parent dies, so that no rank is left holding a GPU.
class ProgressLog {
 public:
  explicit ProgressLog(std::filesystem::path file);

  void count_call() { calls_.fetch_add(1, std::memory_order_relaxed); }
  void begin_series(std::size_t completed, std::string text);
  /// Writes the last line.
  void end(RankState state, std::string text);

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
