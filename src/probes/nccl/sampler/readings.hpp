// What the machine says of a thread, the control group, InfiniBand ports, a GPU and NCCL's network. A figure
// that it lacks is absent, never zero. `root` is the folder that holds proc and sys: empty but in tests.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "probes/format/fields.hpp"
#include "probes/format/records.hpp"

namespace collsight::sampler {

struct ThreadReading {
  std::string name;
  std::string allowed_cpus;
  format::ThreadSampleRecord sample{};
};

/// Empty once the thread has ended.
std::optional<ThreadReading> read_thread(const std::string& root, std::uint32_t thread);

struct NamedThread {
  std::uint32_t id = 0;
  std::string name;
};

/// Those whose names begin with "NCCL", which NCCL gives them only under NCCL_SET_THREAD_NAME=1.
std::vector<NamedThread> nccl_threads(const std::string& root);

/// All that the process has passed to `write` and its kin, which NCCL's sockets do not use.
std::optional<std::uint64_t> read_bytes_written(const std::string& root);

/// The rest give facts, as docs/formats.md lists them, or no fields.
format::Fields read_cgroup(const std::string& root);
std::vector<format::Fields> read_ib_ports(const std::string& root);
format::Fields read_gpu(const std::string& uuid, const std::string& pci);
/// For a process with a communicator that spans nodes.
format::Fields read_transport(const std::string& root, const std::vector<NamedThread>& threads);

/// The ports, with what tells whether NCCL uses them: `open`, and for EFA `sent`.
class PortWatch {
 public:
  explicit PortWatch(std::string root) : root_(std::move(root)) {}

  /// The first call must come after NCCL has set its network up.
  std::vector<format::Fields> read();

 private:
  std::string root_;
  std::optional<std::set<std::string>> open_;
  std::map<std::string, std::string> first_sent_;
};

}  // namespace collsight::sampler
