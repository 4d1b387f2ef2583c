#include "worker/backends/nccl/relay.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <vector>

#include "base/files.hpp"

namespace collsight::bench {
namespace {

/// The socket probe would record the relay as a second process of this rank.
std::vector<char*> environment_without_preload() {
  std::vector<char*> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("LD_PRELOAD=")) entries.push_back(*entry);
  }
  entries.push_back(nullptr);
  return entries;
}

std::string run_relay(std::string program, std::string text) {
  std::array<int, 2> ends{-1, -1};
  if (::pipe(ends.data()) != 0) throw Error("cannot make a pipe: {}", last_system_error());
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  std::string flag = "--relay";
  std::string answer = fmt::format("/dev/fd/{}", writing.get());
  const std::array<char*, 5> argv{program.data(), flag.data(), text.data(), answer.data(), nullptr};
  int pid = 0;
  int status = 0;
  const bool ran = ::posix_spawn(&pid, program.c_str(), nullptr, nullptr, argv.data(),
                                 environment_without_preload().data()) == 0 &&
                   ::waitpid(pid, &status, 0) == pid && status == 0;
  writing = Descriptor();
  if (!ran || ::read(reading.get(), text.data(), text.size()) != static_cast<ssize_t>(text.size())) {
    throw Error("the ranks could not meet through MPI; set NCCL_COMM_ID=HOST:PORT, with rank 0's host");
  }
  return text;
}

}  // namespace

std::vector<Nccl::UniqueId> relay_ids(const std::string& mpi_worker, std::vector<Nccl::UniqueId> ids) {
  std::string hex;
  for (const Nccl::UniqueId& id : ids) {
    for (const unsigned char byte : id.bytes) hex += fmt::format("{:02x}", byte);
  }
  hex = run_relay(mpi_worker, hex);
  const char* digits = hex.data();
  for (Nccl::UniqueId& id : ids) {
    for (auto& byte : id.bytes) digits = std::from_chars(digits, digits + 2, byte, 16).ptr;
  }
  return ids;
}

}  // namespace collsight::bench
