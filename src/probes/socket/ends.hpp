// What the kernel says about the socket behind a descriptor.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace collsight::socket_probe {

/// As 10.0.0.1:5000 or [fe80::1]:5000. A listening socket has no remote end.
struct Ends {
  std::string local;
  std::string remote;
};

/// Safe in a signal handler.
bool is_tcp(int descriptor);

/// Tells a socket from those that had its descriptor before. 0 if the descriptor is closed.
std::uint64_t inode_of(int descriptor);

/// Nothing if the socket is neither connected nor listening.
std::optional<Ends> ends_of(int descriptor);

}  // namespace collsight::socket_probe
