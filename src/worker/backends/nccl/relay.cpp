#include "worker/backends/nccl/relay.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "base/files.hpp"
#include "worker/relay_task.hpp"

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

}  // namespace

std::vector<Nccl::UniqueId> relay_ids(std::string mpi_worker, std::vector<Nccl::UniqueId> ids) {
  const TemporaryFolder folder;
  const std::span<char> bytes(reinterpret_cast<char*>(ids.data()), std::span(ids).size_bytes());
  const RelayTask task{{bytes.begin(), bytes.end()}, folder.path() / "answer"};
  std::string file = folder.path() / "task.json";
  launch::write_encoded(file, launch::TaskFile{.tasks = {launch::encoded(task)}});
  const std::array<char*, 3> argv{mpi_worker.data(), file.data(), nullptr};
  int pid = 0;
  int status = 0;
  if (::posix_spawn(&pid, argv[0], nullptr, nullptr, argv.data(), environment_without_preload().data()) !=
          0 ||
      ::waitpid(pid, &status, 0) != pid || status != 0) {
    throw Error("the ranks could not meet through MPI; set NCCL_COMM_ID=HOST:PORT, with rank 0's host");
  }
  std::ranges::copy(read_file(task.answer, bytes.size()), bytes.begin());
  return ids;
}

}  // namespace collsight::bench
