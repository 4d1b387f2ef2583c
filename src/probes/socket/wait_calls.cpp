// Stands in front of the calls in which a thread waits.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdarg>
#include <ctime>

#include "probes/socket/counted.hpp"
#include "probes/socket/next.hpp"

namespace {

using collsight::format::SocketCall;
using namespace collsight::socket_probe;

CallResult found_nothing_ready(int ready) { return {.would_block = ready == 0}; }

template <class Make>
auto timed(SocketCall call, Make make) {
  return counted(wait_counters(call), make, [](auto /*result*/) { return CallResult{}; });
}

/// A poll of one TCP socket counts for its connection. Always inlined, so that the return address is the
/// job's.
template <class Make>
[[gnu::always_inline]] inline int polled(const pollfd* fds, nfds_t count, Make make) {
  SocketTotals* counts = wait_counters(SocketCall::poll);
  if (counts != nullptr && count == 1 && fds != nullptr) {
    if (SocketTotals* own = connection_counters(fds->fd, SocketCall::poll, __builtin_return_address(0)))
      counts = own;
  }
  return counted(counts, make, found_nothing_ready);
}

}  // namespace

COLLSIGHT_EXPORT int poll(pollfd* fds, nfds_t count, int timeout) {
  return polled(fds, count, [=] { return COLLSIGHT_NEXT(poll)(fds, count, timeout); });
}

COLLSIGHT_EXPORT int ppoll(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  return polled(fds, count, [=] { return COLLSIGHT_NEXT(ppoll)(fds, count, timeout, mask); });
}

// NOLINTBEGIN(bugprone-reserved-identifier): what programs built with _FORTIFY_SOURCE call.
COLLSIGHT_EXPORT int __poll_chk(pollfd* fds, nfds_t count, int timeout, size_t room) {
  return polled(fds, count, [=] { return COLLSIGHT_NEXT(__poll_chk)(fds, count, timeout, room); });
}

COLLSIGHT_EXPORT int __ppoll_chk(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask,
                                 size_t room) {
  return polled(fds, count, [=] { return COLLSIGHT_NEXT(__ppoll_chk)(fds, count, timeout, mask, room); });
}
// NOLINTEND(bugprone-reserved-identifier)

COLLSIGHT_EXPORT int epoll_wait(int fd, epoll_event* events, int most, int timeout) {
  const auto make = [=] { return COLLSIGHT_NEXT(epoll_wait)(fd, events, most, timeout); };
  return counted(wait_counters(SocketCall::epoll_wait), make, found_nothing_ready);
}

COLLSIGHT_EXPORT int epoll_pwait(int fd, epoll_event* events, int most, int timeout, const sigset_t* mask) {
  const auto make = [=] { return COLLSIGHT_NEXT(epoll_pwait)(fd, events, most, timeout, mask); };
  return counted(wait_counters(SocketCall::epoll_wait), make, found_nothing_ready);
}

COLLSIGHT_EXPORT int ioctl(int fd, unsigned long request, ...) noexcept {
  // The system call takes one word, whatever the request.
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  return timed(SocketCall::ioctl, [=] { return COLLSIGHT_NEXT(ioctl)(fd, request, argument); });
}

COLLSIGHT_EXPORT int nanosleep(const timespec* length, timespec* left) {
  return timed(SocketCall::sleep, [=] { return COLLSIGHT_NEXT(nanosleep)(length, left); });
}

COLLSIGHT_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
  return timed(SocketCall::sleep, [=] { return COLLSIGHT_NEXT(clock_nanosleep)(clock, flags, time, left); });
}

COLLSIGHT_EXPORT int usleep(useconds_t length) {
  return timed(SocketCall::sleep, [=] { return COLLSIGHT_NEXT(usleep)(length); });
}

COLLSIGHT_EXPORT unsigned sleep(unsigned length) {
  return timed(SocketCall::sleep, [=] { return COLLSIGHT_NEXT(sleep)(length); });
}
