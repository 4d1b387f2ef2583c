// A stand-in for the CUDA driver, whose memory is the host's and whose streams are always idle. It lets tests
// drive the NCCL worker's own logic, and proves nothing about a GPU.
// STAND_IN_GPUS is the number of GPUs; with "broken", the driver does not initialise.
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

using Instant = std::chrono::steady_clock::time_point;

constexpr int kInvalidDevice = 101;
constexpr int kDriverMismatch = 803;

const char* gpus() {
  const char* chosen = std::getenv("STAND_IN_GPUS");
  return chosen == nullptr ? "1" : chosen;
}

int gpu_count() { return static_cast<int>(std::strtol(gpus(), nullptr, 10)); }

template <class Value>
int give(Value* place, Value value) {
  *place = value;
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

int cuDevicePrimaryCtxRetain(void** context, int device) {
  std::printf("stand-in: context on GPU %d\n", device);
  return give<void*>(context, nullptr);
}
int cuCtxSetCurrent(void* /*context*/) { return 0; }

int cuMemAlloc_v2(std::byte** memory, std::size_t bytes) { return give(memory, new std::byte[bytes]); }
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

int cuStreamCreate(void** stream, unsigned /*flags*/) { return give<void*>(stream, nullptr); }
int cuStreamDestroy_v2(void* /*stream*/) { return 0; }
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
}
#pragma GCC visibility pop
