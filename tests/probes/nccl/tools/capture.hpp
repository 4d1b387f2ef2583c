// Reads a capture, and works out what each line must wait for when its threads run freely. Tests may add:
//
//   THREAD shell COMMAND     runs it
//   THREAD setenv NAME=VALUE
//   THREAD await BITS VALUE  waits until the mask's BITS have that VALUE
//   THREAD mask              prints the mask
//   THREAD name TEXT         names the thread
//   THREAD load LIBRARY
//   THREAD reload            unloads the plugin and loads it again
//   THREAD fork FILE         replays FILE in a child, and waits for it
//   THREAD kill              SIGKILL
//
// A communicator or a parent that no line made is passed as the bare number, as PXN passes another process's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "probes/nccl/interface.hpp"

namespace collsight::test {

struct Line {
  int thread = 0;
  std::string verb;
  std::string rest;  ///< For the verbs above.
  std::uint64_t bare_comm = 0;

  /// The lines that made the communicator, the handle, its parent and its group.
  std::optional<std::size_t> comm, handle, parent, group;
  std::vector<std::size_t> after;

  nccl::InitArguments told;
  nccl::EventV7 event{};
  int state = 0;
  std::uint64_t value = 0;
};

std::vector<Line> read_capture(const std::string& path);

}  // namespace collsight::test
