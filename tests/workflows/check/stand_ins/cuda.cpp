// A stand-in for the CUDA driver, whose memory is the host's and whose streams are always idle. It lets tests
// drive the NCCL worker's own logic, and proves nothing about a GPU.
// STAND_IN_GPUS is the number of GPUs; with "broken", the driver does not initialise. They are Hoppers, or of
// the compute capability STAND_IN_CAPABILITY. It stands in for CUPTI too, and reports what its streams ran.
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>
#include <string_view>

#include "probes/cupti/api.hpp"
#include "stream.hpp"

namespace {

using Instant = std::chrono::steady_clock::time_point;

using Graph = StandInStream::Graph;
using collsight::cupti::KernelRecord;

constexpr int kNoMoreRecords = 12;
constexpr int kInvalidDevice = 101;
constexpr int kDriverMismatch = 803;

std::mutex streams_mutex;
std::set<StandInStream*> streams;
collsight::cupti::BufferRequested* request_buffer = nullptr;
collsight::cupti::BufferCompleted* complete_buffer = nullptr;

const char* gpus() {
  const char* chosen = std::getenv("STAND_IN_GPUS");
  return chosen == nullptr ? "1" : chosen;
}

int gpu_count() { return static_cast<int>(std::strtol(gpus(), nullptr, 10)); }

template <class Value>
int give(Value* place, Value value) {
  *place = std::move(value);
  return 0;
}

int copy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned /*flags*/) { return std::string_view(gpus()) == "broken" ? kDriverMismatch : 0; }
int cuDriverGetVersion(int* version) { return give(version, 12040); }
int cuGetErrorString(int error, const char** text) {
  return give<const char*>(text,
                           error == kDriverMismatch ? "unsupported driver combination" : "invalid device");
}

int cuDeviceGetCount(int* count) { return give(count, gpu_count()); }
int cuDeviceGet(int* device, int ordinal) {
  return ordinal < gpu_count() ? give(device, ordinal) : kInvalidDevice;
}
int cuDeviceGetName(char* name, int length, int /*device*/) {
  return std::snprintf(name, static_cast<std::size_t>(length), "Stand-in GPU") < 0 ? 1 : 0;
}
int cuDeviceGetUuid_v2(std::array<unsigned char, 16>* uuid, int device) {
  return give(uuid, {0xab, static_cast<unsigned char>(device)});
}
int cuDeviceGetPCIBusId(char* address, int length, int device) {
  return std::snprintf(address, static_cast<std::size_t>(length), "0000:%02X:00.0", device + 10) < 0 ? 1 : 0;
}
int cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) { return give(bytes, std::size_t{1} << 30U); }

int cuDeviceGetAttribute(int* capability, int /*attribute*/, int /*device*/) {
  const char* chosen = std::getenv("STAND_IN_CAPABILITY");
  return give(capability, chosen == nullptr ? 9 : static_cast<int>(std::strtol(chosen, nullptr, 10)));
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  std::printf("stand-in: context on GPU %d\n", device);
  return give<void*>(context, nullptr);
}
int cuCtxSetCurrent(void* /*context*/) { return 0; }

int cuMemAlloc_v2(std::byte** memory, std::size_t bytes) { return give(memory, new std::byte[bytes]()); }
int cuMemFree_v2(const std::byte* memory) {
  delete[] memory;
  return 0;
}
int cuMemcpyHtoDAsync_v2(void* to, const void* from, std::size_t bytes, void* /*stream*/) {
  return copy(to, from, bytes);
}
int cuMemcpyDtoHAsync_v2(void* to, const void* from, std::size_t bytes, void* /*stream*/) {
  return copy(to, from, bytes);
}
int cuMemcpyDtoDAsync_v2(void* to, const void* from, std::size_t bytes, StandInStream* stream) {
  return stream->submit([=] { return copy(to, from, bytes); });
}

int cuStreamCreate(StandInStream** stream, unsigned /*flags*/) {
  static std::uint32_t made = 0;
  const std::lock_guard lock(streams_mutex);
  return give(stream, *streams.insert(new StandInStream{.id = ++made}).first);
}
int cuStreamDestroy_v2(StandInStream* stream) {
  const std::lock_guard lock(streams_mutex);
  streams.erase(stream);
  delete stream;
  return 0;
}
int cuStreamQuery(void* /*stream*/) { return 0; }

int cuEventCreate(Instant** event, unsigned /*flags*/) { return give(event, new Instant); }
int cuEventDestroy_v2(const Instant* event) {
  delete event;
  return 0;
}
int cuEventRecord(Instant* event, void* /*stream*/) { return give(event, std::chrono::steady_clock::now()); }
int cuEventElapsedTime(float* ms, const Instant* start, const Instant* end) {
  return give(ms, std::chrono::duration<float, std::milli>(*end - *start).count());
}

int cuStreamBeginCapture_v2(StandInStream* stream, int /*mode*/) {
  return give(&stream->captured, {Graph{}});
}
int cuStreamEndCapture(StandInStream* stream, Graph** graph) {
  return give(graph, new Graph(std::exchange(stream->captured, std::nullopt).value_or(Graph{})));
}
int cuGraphInstantiateWithFlags(Graph** runnable, const Graph* graph, unsigned long long /*flags*/) {
  std::printf("stand-in: graph of %zu\n", graph->size());
  return give(runnable, new Graph(*graph));
}
int cuGraphLaunch(const Graph* graph, void* /*stream*/) {
  for (const std::function<int()>& work : *graph) {
    if (const int result = work()) return result;
  }
  return 0;
}
int cuGraphDestroy(const Graph* graph) {
  delete graph;
  return 0;
}
int cuGraphExecDestroy(const Graph* graph) { return cuGraphDestroy(graph); }

int cuptiGetVersion(std::uint32_t* version) { return give(version, 22U); }
int cuptiGetResultString(int /*result*/, const char** text) { return give<const char*>(text, "failed"); }
int cuptiActivityRegisterCallbacks(collsight::cupti::BufferRequested* request,
                                   collsight::cupti::BufferCompleted* complete) {
  return give(&request_buffer, request) + give(&complete_buffer, complete);
}
int cuptiActivityEnable(int /*kind*/) {
  const std::lock_guard lock(streams_mutex);
  for (StandInStream* stream : streams) stream->kernels.clear();
  return 0;
}
int cuptiActivityFlushAll(int /*flags*/) {
  const std::lock_guard lock(streams_mutex);
  for (StandInStream* stream : streams) {
    for (const auto& [start, end] : std::exchange(stream->kernels, {})) {
      std::uint8_t* buffer = nullptr;
      std::size_t bytes = 0;
      std::size_t most = 0;
      request_buffer(&buffer, &bytes, &most);
      new (buffer) KernelRecord{.kind = collsight::cupti::ActivityKind::concurrent_kernel,
                                .start = start,
                                .end = end,
                                .stream = stream->id};
      complete_buffer(nullptr, 0, buffer, bytes, sizeof(KernelRecord));
    }
  }
  return 0;
}
int cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t /*valid*/, std::uint8_t** record) {
  return *record == nullptr ? give(record, buffer) : kNoMoreRecords;
}
int cuptiActivityGetNumDroppedRecords(void* /*context*/, std::uint32_t /*stream*/, std::size_t* dropped) {
  return give(dropped, std::size_t{0});
}
int cuptiGetStreamIdEx(void* /*context*/, const StandInStream* stream, std::uint8_t /*per_thread*/,
                       std::uint32_t* id) {
  return give(id, stream->id);
}
}
#pragma GCC visibility pop
