#include <sys/socket.h>

extern "C" [[gnu::visibility("default")]] ssize_t stand_in_recv(int fd, int flags) {
  char byte = 0;
  return ::recv(fd, &byte, 1, flags);
}

extern "C" [[gnu::visibility("default")]] int stand_in_accept(int fd) {
  return ::accept(fd, nullptr, nullptr);
}
