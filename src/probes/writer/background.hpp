// The threads that a recording keeps in a user's process. They take none of its signals and never hold up its
// exit for long.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

namespace collsight::record {

/// Wakes one waiting thread. Notifying takes no lock.
class Wakeup {
 public:
  void notify() noexcept;
  /// Whether it was notified, now or since the last wait.
  bool wait(std::chrono::nanoseconds timeout) noexcept;

 private:
  std::atomic<std::uint32_t> pending_{0};
};

/// Whether the calling thread is one of these.
bool on_background_thread() noexcept;

class Background {
 public:
  /// Does some work and says how long to rest. `last` is true for one final call.
  using Pass = std::function<std::chrono::nanoseconds(bool last)>;

  /// `wakeup`, which must outlive the thread, cuts a rest short. Throws if no thread can be made.
  Background(const char* name, Pass pass, Wakeup* wakeup = nullptr);

  void wake() noexcept;

  /// False if the final pass is still running after `timeout`; the thread then ends on its own.
  bool stop(std::chrono::milliseconds timeout) noexcept;

 private:
  struct Shared;
  static void* run(void* owned);

  std::shared_ptr<Shared> shared_;
};

}  // namespace collsight::record
