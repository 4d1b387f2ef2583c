#include "probes/nccl/stamps/stamper.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "probes/format/fields.hpp"
#include "probes/nccl/stamps/kernel.hpp"

namespace collsight::stamps {
namespace {

// CUDA's numbers.
constexpr int kMajorCapability = 75;
constexpr int kHopper = 9;
constexpr int kRelaxedCapture = 2;
constexpr int kCapturing = 1;
constexpr int kHostNode = 3;
constexpr int kEventRecordNode = 7;
constexpr unsigned kPortableAndMapped = 3;
constexpr unsigned kReplaceDependencies = 1;
constexpr LaunchAttribute kDependentLaunch{.id = 6, .value = {1}};
constexpr Edge kOnceAllBlocksBegan{.from_port = 2, .type = 1};

void check(int result, const char* action) {
  if (result != 0)
    throw std::runtime_error(std::string("CUDA cannot ") + action + ": error " + std::to_string(result));
}

/// Otherwise, pinning memory would break a capture that another thread of the job has under way.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver()->exchange_capture_mode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver()->exchange_capture_mode(&mode_); }

 private:
  int mode_ = kRelaxedCapture;
};

}  // namespace

bool Capture::directly_follows(const void* node) const {
  // NCCL orders its kernels with events, and starts its proxy from host functions.
  const auto is_no_work = [node](void* each) {
    int type = 0;
    return each == node ||
           (driver()->node_type(each, &type) == 0 && (type == kHostNode || type == kEventRecordNode));
  };
  return std::ranges::count(last_nodes, node) > 0 && std::ranges::all_of(last_nodes, is_no_work);
}

std::optional<Capture> capture_of(void* stream) {
  int status = 0;
  std::uint64_t id = 0;
  void* const* nodes = nullptr;
  const Edge* edges = nullptr;
  std::size_t count = 0;
  if (driver()->capture_info(stream, &status, &id, nullptr, &nodes, &edges, &count) != 0 ||
      status != kCapturing)
    return std::nullopt;
  return Capture{id, {nodes, count}};
}

std::optional<std::uint64_t> current_context() {
  std::uint64_t id = 0;
  return driver() != nullptr && driver()->context_id(nullptr, &id) == 0 ? std::optional(id) : std::nullopt;
}

std::unique_ptr<Stamper> Stamper::make() {
  const std::optional<std::uint64_t> context = current_context();
  if (!context) return nullptr;
  const Driver& cuda = *driver();
  int device = 0;
  int major = 0;
  if (cuda.context_device(&device) != 0 || cuda.device_attribute(&major, kMajorCapability, device) != 0 ||
      major < kHopper) {
    return nullptr;
  }
  const RelaxedCapture relaxed;
  void* module = nullptr;
  check(cuda.load_module(&module, kKernel), "compile the stamp kernel");

  // Never unmapped: the job's graphs keep its address.
  constexpr std::size_t kBytes = kSlots * sizeof(Slot);
  void* memory = ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  ::madvise(memory, kBytes, MADV_DONTFORK);
  std::unique_ptr<Stamper> made(new Stamper(*context, static_cast<Slot*>(memory)));
  check(cuda.module_function(&made->kernel_, module, format::kStampKernel), "load the stamp kernel");
  check(cuda.register_memory(memory, kBytes, kPortableAndMapped), "pin memory for stamps");
  check(cuda.device_address(&made->ring_address_, memory, 0), "map memory for stamps");
  return made;
}

bool Stamper::launch(void* stream, StampKind kind, std::uint32_t subject,
                     std::span<const LaunchAttribute> attributes) const {
  const LaunchConfig config{{1, 1, 1}, {1, 1, 1},         0,
                            stream,    attributes.data(), static_cast<unsigned>(attributes.size())};
  std::uint64_t ring = ring_address_;
  std::uint64_t tag = std::uint64_t{static_cast<std::uint32_t>(kind)} << 32U | subject;
  std::array<void*, 2> parameters{&ring, &tag};
  return driver()->launch(&config, kernel_, parameters.data(), nullptr) == 0;
}

bool Stamper::stamp(void* stream, StampKind kind, std::uint32_t launch_id) const {
  return launch(stream, kind, launch_id, {&kDependentLaunch, 1});
}

bool Stamper::follow(void* stream, std::uint32_t site) const {
  const std::optional<Capture> capture = capture_of(stream);
  if (!capture || capture->last_nodes.size() != 1) return false;
  void* kernel = capture->last_nodes.front();
  if (driver()->set_dependencies(stream, &kernel, &kOnceAllBlocksBegan, 1, kReplaceDependencies) != 0)
    return false;
  if (launch(stream, StampKind::replay_start, site, {})) return true;
  // The job's next kernel must wait for the end of NCCL's again.
  driver()->set_dependencies(stream, &kernel, nullptr, 1, kReplaceDependencies);
  return false;
}

bool Stamper::add_captured(void* stream, std::uint32_t& graph, std::uint32_t comm, std::uint64_t comm_id,
                           std::span<const format::OpRecord> ops, bool stamped) {
  const std::scoped_lock lock(mutex_);
  const std::uint32_t site = replays_.next_site();
  if (site == 0) return false;
  if (graph == 0) graph = replays_.add_graph(comm, comm_id);
  const bool followed = stamped && follow(stream, site);
  replays_.add_kernel(graph, ops, followed);
  return followed == stamped;
}

void Stamper::drain() {
  const std::scoped_lock lock(mutex_);
  ring_.drain(replays_);
}

}  // namespace collsight::stamps
