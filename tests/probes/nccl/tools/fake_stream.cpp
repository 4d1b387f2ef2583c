// Stands in for a CUDA stream that runs its kernels at once, and for the variables that NCCL keeps.
// `fake_stream` takes these commands:
//
//   gpu MAJOR        There is a GPU of this generation.
//   kernel [NAME]    NCCL launches its kernel.
//   compute          The job launches one of its own.
//   capture, end     Around the capture of a graph.
//   event            The next node also depends on the recording of an event, as NCCL's kernels do.
//   replay NUMBER    Runs a graph. They count from 1.
//   hang NUMBER      That one of NCCL's next kernels never ends.
//   refuse           Stamps can no longer be launched.
//   lap              The ring goes round once, unread.
//   show             Prints what was launched since the last time. `^` begins beside the kernel before it.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <deque>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "probes/nccl/stamps/driver.hpp"
#include "probes/nccl/stamps/ring.hpp"

namespace {

using namespace collsight::stamps;

struct Node {
  std::string name;
  bool beside = false;
  std::uint64_t tag = 0;
};

class Stream {
 public:
  int major = 0;
  int kernels_to_hang = -1;
  bool refuses = false;
  bool capturing = false;
  bool next_is_beside = false;
  Slot* ring = nullptr;
  std::uint32_t next_stamp = kSlots;
  std::deque<std::deque<Node>> graphs;
  std::array<void*, 2> last_nodes{nullptr, &last_nodes};
  std::size_t dependencies = 0;
  std::string shown;

  void add(Node node) {
    node.beside = std::exchange(next_is_beside, false);
    shown += (node.beside ? "^" : "") + node.name + " ";
    if (capturing) {
      last_nodes.front() = &graphs.back().emplace_back(std::move(node));
      dependencies = 1;
    } else {
      run({node});
    }
  }

  void run(const std::deque<Node>& nodes) {
    for (std::size_t at = 0; at < nodes.size() && kernels_to_hang != 0; ++at) {
      constexpr std::uint64_t kEnd = std::uint64_t{1} << 32U;
      if (nodes[at].name == "stamp") write(nodes[at].tag | (nodes[at].beside ? kEnd : 0));
      if (nodes[at].name != "nccl") continue;
      if (at + 1 < nodes.size() && nodes[at + 1].beside) write(nodes[at + 1].tag);
      --kernels_to_hang;
      std::this_thread::sleep_for(std::chrono::microseconds{20});
    }
  }

 private:
  void write(std::uint64_t tag) {
    const std::uint32_t number = next_stamp++;
    const auto time = static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
    Slot& slot = ring[number % kSlots];
    std::atomic_ref(slot.time).store((time & ~std::uint64_t{7}) | (number / kSlots % 8));
    std::atomic_ref(slot.tag).store(tag | std::uint64_t{number} << 34U);
  }
};

Stream stream;

template <class Value>
int give(Value* place, Value value) {
  *place = value;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

int fake_nccl_mask = 0;
int ncclGetVersion(int* version) { return give(version, 22809); }

int cuLaunchKernelEx(const LaunchConfig* /*config*/, void* /*function*/, void** parameters,
                     void** /*extra*/) {
  if (parameters != nullptr && stream.refuses) return 1;
  stream.add(parameters != nullptr ? Node{"stamp", false, *static_cast<std::uint64_t*>(parameters[1])}
                                   : Node{"nccl"});
  return 0;
}
LaunchKernel* fake_nccl_launch = cuLaunchKernelEx;

void fake_stream(const char* command) {
  std::string verb;
  std::string word;
  std::istringstream(command) >> verb >> word;
  if (verb == "gpu") stream.major = std::stoi(word);
  if (verb == "kernel") {
    const LaunchConfig config{};
    void* device_state = &stream;
    std::array<void*, 2> extra{nullptr, static_cast<void*>(&device_state)};
    fake_nccl_launch(&config, word.data(), nullptr, extra.data());
  }
  if (verb == "compute") stream.add({verb});
  if (verb == "capture") stream.graphs.emplace_back();
  if (verb == "capture" || verb == "end") {
    stream.capturing = verb == "capture";
    stream.dependencies = 0;
  }
  if (verb == "event") stream.dependencies = 2;
  if (verb == "replay") stream.run(stream.graphs.at(std::stoul(word) - 1));
  if (verb == "hang") stream.kernels_to_hang = std::stoi(word);
  if (verb == "refuse") stream.refuses = true;
  if (verb == "lap") stream.next_stamp += kSlots;
  if (verb == "show") std::puts(std::exchange(stream.shown, {}).c_str());
}

int cuCtxGetId(void* /*context*/, std::uint64_t* id) { return give(id, std::uint64_t{1}); }
int cuDeviceGetAttribute(int* value, int /*attribute*/, int /*device*/) { return give(value, stream.major); }
int cuThreadExchangeStreamCaptureMode(int* /*mode*/) { return 0; }
int cuModuleLoadData(void** /*module*/, const void* /*image*/) { return stream.refuses ? 1 : 0; }
int cuModuleGetFunction(void** /*function*/, void* /*module*/, const char* /*name*/) { return 0; }
int cuFuncGetName(const char** name, void* function) {
  return give(name, static_cast<const char*>(function));
}
int cuMemHostRegister_v2(void* memory, std::size_t /*bytes*/, unsigned /*flags*/) {
  return give(&stream.ring, static_cast<Slot*>(memory));
}
int cuMemHostGetDevicePointer_v2(std::uint64_t* /*address*/, void* /*memory*/, unsigned /*flags*/) {
  return 0;
}

int cuStreamGetCaptureInfo_v3(void* /*stream*/, int* status, std::uint64_t* id, void** /*graph*/,
                              void* const** nodes, const Edge** /*edges*/, std::size_t* count) {
  *status = stream.capturing ? 1 : 0;
  *id = stream.graphs.size();
  *nodes = stream.last_nodes.data();
  *count = stream.dependencies;
  return 0;
}

int cuGraphNodeGetType(void* node, int* type) { return give(type, node == stream.last_nodes.back() ? 7 : 0); }

int cuStreamUpdateCaptureDependencies_v2(void* /*stream*/, void** /*nodes*/, const Edge* edges,
                                         std::size_t /*count*/, unsigned /*flags*/) {
  return give(&stream.next_is_beside, edges != nullptr);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
