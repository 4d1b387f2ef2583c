// Stands in front of the calls that move bytes.
#include <sys/socket.h>
#include <sys/uio.h>

#include "probes/socket/counted.hpp"
#include "probes/socket/next.hpp"

namespace {

using collsight::format::SocketCall;
using namespace collsight::socket_probe;

/// Always inlined, so that the return address is the job's.
template <class Make>
[[gnu::always_inline]] inline ssize_t transfer(SocketCall call, int descriptor, int flags, Make make) {
  return counted(connection_counters(descriptor, call, __builtin_return_address(0)), make,
                 [=](ssize_t result) {
                   const bool peeks = call == SocketCall::recv && (flags & MSG_PEEK) != 0;
                   return result > 0 && !peeks ? CallResult{.bytes = static_cast<std::uint64_t>(result)}
                                               : moved_nothing(result);
                 });
}

}  // namespace

COLLSIGHT_EXPORT ssize_t send(int fd, const void* data, size_t size, int flags) {
  return transfer(SocketCall::send, fd, flags, [=] { return COLLSIGHT_NEXT(send)(fd, data, size, flags); });
}

COLLSIGHT_EXPORT ssize_t sendto(int fd, const void* data, size_t size, int flags, const sockaddr* to,
                                socklen_t to_size) {
  return transfer(SocketCall::send, fd, flags,
                  [=] { return COLLSIGHT_NEXT(sendto)(fd, data, size, flags, to, to_size); });
}

COLLSIGHT_EXPORT ssize_t sendmsg(int fd, const msghdr* message, int flags) {
  return transfer(SocketCall::send, fd, flags, [=] { return COLLSIGHT_NEXT(sendmsg)(fd, message, flags); });
}

COLLSIGHT_EXPORT ssize_t writev(int fd, const iovec* parts, int count) {
  return transfer(SocketCall::send, fd, 0, [=] { return COLLSIGHT_NEXT(writev)(fd, parts, count); });
}

COLLSIGHT_EXPORT ssize_t recv(int fd, void* data, size_t size, int flags) {
  return transfer(SocketCall::recv, fd, flags, [=] { return COLLSIGHT_NEXT(recv)(fd, data, size, flags); });
}

COLLSIGHT_EXPORT ssize_t recvfrom(int fd, void* data, size_t size, int flags, sockaddr* from,
                                  socklen_t* from_size) {
  return transfer(SocketCall::recv, fd, flags,
                  [=] { return COLLSIGHT_NEXT(recvfrom)(fd, data, size, flags, from, from_size); });
}

COLLSIGHT_EXPORT ssize_t recvmsg(int fd, msghdr* message, int flags) {
  return transfer(SocketCall::recv, fd, flags, [=] { return COLLSIGHT_NEXT(recvmsg)(fd, message, flags); });
}

COLLSIGHT_EXPORT ssize_t readv(int fd, const iovec* parts, int count) {
  return transfer(SocketCall::recv, fd, 0, [=] { return COLLSIGHT_NEXT(readv)(fd, parts, count); });
}

// NOLINTBEGIN(bugprone-reserved-identifier): what programs built with _FORTIFY_SOURCE call.
COLLSIGHT_EXPORT ssize_t __recv_chk(int fd, void* data, size_t size, size_t room, int flags) {
  return transfer(SocketCall::recv, fd, flags,
                  [=] { return COLLSIGHT_NEXT(__recv_chk)(fd, data, size, room, flags); });
}

COLLSIGHT_EXPORT ssize_t __recvfrom_chk(int fd, void* data, size_t size, size_t room, int flags,
                                        sockaddr* from, socklen_t* from_size) {
  return transfer(SocketCall::recv, fd, flags, [=] {
    return COLLSIGHT_NEXT(__recvfrom_chk)(fd, data, size, room, flags, from, from_size);
  });
}
// NOLINTEND(bugprone-reserved-identifier)
