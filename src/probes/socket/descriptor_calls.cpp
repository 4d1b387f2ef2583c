// Stands in front of the calls after which a descriptor may mean something else.
#include <sys/socket.h>
#include <unistd.h>

#include "probes/socket/counted.hpp"
#include "probes/socket/next.hpp"

namespace {

using collsight::format::SocketCall;
using namespace collsight::socket_probe;

int renewed(int descriptor) {
  invalidate(descriptor);
  return descriptor;
}

/// While a rank is missing from a new communicator, the others wait in `accept`. Mere listening starts no
/// recording unless it is NCCL's. Always inlined, so that the return address is the job's.
template <class Make>
[[gnu::always_inline]] inline int accepted(int listener, Make make) {
  const void* caller = __builtin_return_address(0);
  const bool is_counted = is_recording.load(std::memory_order_relaxed) || is_in_nccl(caller);
  SocketTotals* counts = is_counted ? connection_counters(listener, SocketCall::accept, caller) : nullptr;
  return renewed(counted(counts, make, moved_nothing));
}

}  // namespace

COLLSIGHT_EXPORT int socket(int family, int type, int protocol) noexcept {
  return renewed(COLLSIGHT_NEXT(socket)(family, type, protocol));
}

COLLSIGHT_EXPORT int connect(int fd, const sockaddr* to, socklen_t to_size) {
  invalidate(fd);
  return COLLSIGHT_NEXT(connect)(fd, to, to_size);
}

COLLSIGHT_EXPORT int accept(int fd, sockaddr* from, socklen_t* from_size) {
  return accepted(fd, [=] { return COLLSIGHT_NEXT(accept)(fd, from, from_size); });
}

COLLSIGHT_EXPORT int accept4(int fd, sockaddr* from, socklen_t* from_size, int flags) {
  return accepted(fd, [=] { return COLLSIGHT_NEXT(accept4)(fd, from, from_size, flags); });
}

COLLSIGHT_EXPORT int close(int fd) {
  const int result = COLLSIGHT_NEXT(close)(fd);
  invalidate(fd);
  return result;
}

COLLSIGHT_EXPORT int dup(int fd) noexcept { return renewed(COLLSIGHT_NEXT(dup)(fd)); }

COLLSIGHT_EXPORT int dup2(int fd, int onto) noexcept { return renewed(COLLSIGHT_NEXT(dup2)(fd, onto)); }

COLLSIGHT_EXPORT int dup3(int fd, int onto, int flags) noexcept {
  return renewed(COLLSIGHT_NEXT(dup3)(fd, onto, flags));
}
