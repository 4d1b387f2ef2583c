// Stands in for CUDA's driver and for NVML, with a GPU that is too hot. $FAKE_DEVICE is the current one.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

[[gnu::visibility("default")]] int cuCtxGetDevice(int* device) {
  const char* number = std::getenv("FAKE_DEVICE");
  *device = number != nullptr ? std::stoi(number) : 0;
  return 0;
}

[[gnu::visibility("default")]] int cuDeviceGetUuid_v2(std::uint8_t* uuid, int device) {
  std::iota(uuid, uuid + 16, static_cast<std::uint8_t>(0xa0 + device));
  return 0;
}

[[gnu::visibility("default")]] int cuDeviceGetPCIBusId(char* text, int size, int device) {
  std::snprintf(text, static_cast<std::size_t>(size), "0000:1%d:00.0", device);
  return 0;
}

[[gnu::visibility("default")]] int nvmlDeviceGetHandleByPciBusId_v2(const char* /*pci*/, void** /*device*/) {
  return 0;
}

[[gnu::visibility("default")]] int nvmlDeviceGetName(void* /*device*/, char* text, unsigned size) {
  std::snprintf(text, size, "Fake GPU");
  return 0;
}

[[gnu::visibility("default")]] int nvmlDeviceGetCurrentClocksThrottleReasons(void* /*device*/,
                                                                             unsigned long long* reasons) {
  constexpr unsigned kIdle = 0x1;
  constexpr unsigned kPowerCap = 0x4;
  constexpr unsigned kHardwareThermal = 0x40;
  *reasons = kIdle | kPowerCap | kHardwareThermal;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
