#include "probes/socket/ends.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace collsight::socket_probe {
namespace {

int socket_option(int descriptor, int option) {
  int value = 0;
  socklen_t size = sizeof value;
  return ::getsockopt(descriptor, SOL_SOCKET, option, &value, &size) == 0 ? value : -1;
}

std::string address_text(int family, const void* address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(family, address, text.data(), text.size());
  return text.data();
}

std::optional<std::string> end_text(int descriptor, decltype(::getsockname)& ask) {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
  } end{};
  socklen_t size = sizeof end;
  if (ask(descriptor, &end.any, &size) != 0) return std::nullopt;
  if (end.any.sa_family == AF_INET) {
    return address_text(AF_INET, &end.v4.sin_addr) + ":" + std::to_string(ntohs(end.v4.sin_port));
  }
  const std::string port = ":" + std::to_string(ntohs(end.v6.sin6_port));
  // The two sides must spell an end alike, and an IPv6 listener sees IPv4 addresses as ::ffff:a.b.c.d.
  constexpr int kMappedPrefixBytes = 12;
  if (IN6_IS_ADDR_V4MAPPED(&end.v6.sin6_addr)) {
    return address_text(AF_INET, &end.v6.sin6_addr.s6_addr[kMappedPrefixBytes]) + port;
  }
  return "[" + address_text(AF_INET6, &end.v6.sin6_addr) + "]" + port;
}

}  // namespace

bool is_tcp(int descriptor) {
  if (socket_option(descriptor, SO_TYPE) != SOCK_STREAM) return false;
  const int family = socket_option(descriptor, SO_DOMAIN);
  return family == AF_INET || family == AF_INET6;
}

std::uint64_t inode_of(int descriptor) {
  struct stat status {};
  // The job may be closing the descriptor, which is harmless here but a race to ThreadSanitizer's `fstat`.
  return ::syscall(SYS_fstat, descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

std::optional<Ends> ends_of(int descriptor) {
  const auto remote = end_text(descriptor, ::getpeername);
  if (!remote && socket_option(descriptor, SO_ACCEPTCONN) != 1) return std::nullopt;
  const auto local = end_text(descriptor, ::getsockname);
  if (!local) return std::nullopt;
  return Ends{*local, remote.value_or("")};
}

}  // namespace collsight::socket_probe
