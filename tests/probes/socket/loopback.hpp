// TCP connections from a process to itself.
#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#define REQUIRE(condition) collsight::test::require(condition, #condition, __LINE__)

namespace collsight::test {

inline void require(bool holds, const char* condition, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s failed; errno is %d\n", line, condition, errno);
  std::_Exit(1);
}

inline sockaddr_in address_of(int descriptor) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  REQUIRE(::getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0);
  return address;
}

inline int listen_on_loopback() {
  const int listener = ::socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  REQUIRE(::bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  REQUIRE(::listen(listener, 1) == 0);
  return listener;
}

struct Link {
  int near = -1;
  int far = -1;

  Link() {
    const int listener = listen_on_loopback();
    const sockaddr_in address = address_of(listener);
    near = ::socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(::connect(near, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
    far = ::accept(listener, nullptr, nullptr);
    const int on = 1;
    for (const int end : {near, far})
      REQUIRE(::setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
    ::close(listener);
  }
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() {
    ::close(near);
    ::close(far);
  }
};

}  // namespace collsight::test
