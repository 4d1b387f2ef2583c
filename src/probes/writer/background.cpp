#include "probes/writer/background.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "probes/writer/warning.hpp"

namespace collsight::record {
namespace {

thread_local bool is_background = false;

}  // namespace

void Wakeup::notify() noexcept {
  if (pending_.exchange(1) == 0) ::syscall(SYS_futex, &pending_, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
}

bool Wakeup::wait(std::chrono::nanoseconds timeout) noexcept {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (pending_.exchange(0) == 0) {
    const std::int64_t left = (deadline - std::chrono::steady_clock::now()).count();
    if (left <= 0) return false;
    const timespec span{left / 1'000'000'000, left % 1'000'000'000};
    ::syscall(SYS_futex, &pending_, FUTEX_WAIT_PRIVATE, 0, &span, nullptr, 0);
  }
  return true;
}

bool on_background_thread() noexcept { return is_background; }

struct Background::Shared {
  const char* name = nullptr;
  Pass pass;
  Wakeup own_wakeup;
  Wakeup* wakeup = nullptr;
  Wakeup ended;
  std::atomic<bool> stopping{false};
  pthread_t thread{};
};

void* Background::run(void* owned) {
  const std::unique_ptr<std::shared_ptr<Shared>> holder(static_cast<std::shared_ptr<Shared>*>(owned));
  Shared& shared = **holder;
  is_background = true;
  ::pthread_setname_np(::pthread_self(), shared.name);
  for (bool last = false; !last;) {
    last = shared.stopping;
    std::chrono::nanoseconds rest = std::chrono::seconds{1};
    try {
      rest = shared.pass(last);
    } catch (const std::exception& error) {
      warn_once("background", error.what());
    }
    if (!last) shared.wakeup->wait(rest);
  }
  shared.pass = nullptr;
  shared.ended.notify();
  return nullptr;
}

Background::Background(const char* name, Pass pass, Wakeup* wakeup) : shared_(std::make_shared<Shared>()) {
  shared_->name = name;
  shared_->pass = std::move(pass);
  shared_->wakeup = wakeup != nullptr ? wakeup : &shared_->own_wakeup;
  auto holder = std::make_unique<std::shared_ptr<Shared>>(shared_);

  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const int error = ::pthread_create(&shared_->thread, nullptr, run, holder.get());
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a thread");
  [[maybe_unused]] const auto* now_the_threads = holder.release();
}

void Background::wake() noexcept { shared_->wakeup->notify(); }

bool Background::stop(std::chrono::milliseconds timeout) noexcept {
  shared_->stopping = true;
  wake();
  const bool ended = shared_->ended.wait(timeout);
  if (ended) {
    ::pthread_join(shared_->thread, nullptr);
  } else {
    ::pthread_detach(shared_->thread);
  }
  return ended;
}

}  // namespace collsight::record
