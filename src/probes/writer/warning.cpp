#include "probes/writer/warning.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <functional>

namespace collsight::record {
namespace {

/// Takes no lock, so it is safe in a forked child.
bool is_new_topic(std::string_view topic) {
  static constinit std::array<std::atomic<std::size_t>, 64> seen{};
  const std::size_t hash = std::hash<std::string_view>{}(topic) | 1U;
  for (std::atomic<std::size_t>& slot : seen) {
    std::size_t held = 0;
    if (slot.compare_exchange_strong(held, hash)) return true;
    if (held == hash) return false;
  }
  return false;
}

iovec piece_of(std::string_view text) { return {const_cast<char*>(text.data()), text.size()}; }

}  // namespace

void warn_once(std::string_view topic, std::string_view message) noexcept {
  if (!is_new_topic(topic)) return;
  const int callers_errno = errno;
  // A stderr that is a closed pipe, or a file at its size limit, must not kill the job.
  sigset_t fatal;
  sigset_t before;
  ::sigemptyset(&fatal);
  ::sigaddset(&fatal, SIGPIPE);
  ::sigaddset(&fatal, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &fatal, &before);
  const std::array<iovec, 3> line{piece_of("collsight: "), piece_of(message), piece_of("\n")};
  // The socket probe replaces `writev`.
  if (::syscall(SYS_writev, STDERR_FILENO, line.data(), line.size()) < 0 &&
      (errno == EPIPE || errno == EFBIG)) {
    const timespec at_once{};
    ::sigtimedwait(&fatal, nullptr, &at_once);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = callers_errno;
}

}  // namespace collsight::record
