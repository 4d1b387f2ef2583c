// The TCP sockets that the process has used, and the facts that describe them. The caller holds the lock.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "probes/socket/descriptors.hpp"
#include "probes/socket/ends.hpp"

namespace collsight::socket_probe {

/// How a delay with `peer=` learns which connections lead to a rank in another process: that rank leaves an
/// empty file in the recording's folder for each of its ends. This removes one.
struct RemovePeerNote {
  void operator()(const std::string* path) const;
};

struct Connection {
  Stamp stamp = kUnknown;
  std::uint64_t inode = 0;
  Ends ends;
  bool nccl = false;
  std::optional<int> rank;
  std::map<int, std::uint32_t> facts;  ///< By the rank that the using thread was given, or -1.
  std::unique_ptr<const std::string, RemovePeerNote> note;

  /// The id of the fact that describes this as used by a thread of `thread_rank`, stated on first need.
  std::uint32_t fact_for(int thread_rank);
};

class Connections {
 public:
  /// Peer notes are kept in `folder`; there are none if it is empty.
  explicit Connections(std::string folder) : folder_(std::move(folder)) {}

  /// Looks at a TCP socket afresh and stamps its descriptor. Null if it is not connected or listening.
  Connection* identify(int descriptor, bool nccl);

  void assign(Connection& connection, int rank);

  /// From now on the connections of `rank`, and no others, have peer notes.
  void announce(std::optional<int> rank);

  [[nodiscard]] bool leads_to(int descriptor, int rank) const;

  /// Forgets the connections that are closed, and gives their facts. Unless `thorough`, it looks only at
  /// invalidated descriptors, and so misses those closed by `fclose` or a bare system call.
  std::vector<std::uint32_t> sweep(bool thorough);

 private:
  void update_note(Connection& connection) const;
  void retire(const Connection& connection);

  std::string folder_;
  std::map<int, Connection> open_;
  std::vector<std::uint32_t> retired_facts_;
  std::optional<int> announced_;
  Stamp last_stamp_ = kNotTcp;
};

}  // namespace collsight::socket_probe
