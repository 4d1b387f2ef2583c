#include "worker/progress.hpp"

#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "worker/rank_locations.hpp"

namespace collsight::bench {

ProgressLog::ProgressLog(std::filesystem::path file)
    : file_(std::move(file)),
      progress_{.host = host_place().location.host, .pid = ::getpid(), .text = "connecting"} {
  if (!write()) throw Error("{}: cannot write: {}", file_.string(), last_system_error());
  writer_ = std::jthread([this, parent = ::getppid()](const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, stop, kProgressPeriod, [&stop] { return stop.stop_requested(); })) {
      if (::getppid() != parent) ::_exit(EXIT_FAILURE);
      if (progress_.state <= RankState::running) write();
    }
  });
}

void ProgressLog::begin_series(std::size_t completed, std::string text) {
  std::unique_lock lock(mutex_);
  progress_.series = completed;
  lock.unlock();
  report(RankState::running, std::move(text));
}

void ProgressLog::report(RankState state, std::string text) {
  const std::lock_guard lock(mutex_);
  progress_.text = std::move(text);
  if (std::exchange(progress_.state, state) != state) write();
}

bool ProgressLog::write() {
  progress_.calls = calls_.load(std::memory_order_relaxed);
  return launch::append_progress(file_, progress_);
}

}  // namespace collsight::bench
