#include "worker/backends/nccl/cuda_api.hpp"

#include "base/text.hpp"

namespace collsight::bench {

void Cuda::check(Result result, std::string_view call) const {
  if (result == 0) return;
  const char* text = nullptr;
  error_string(result, &text);
  throw Error("{}: {} (CUDA error {})", call, text == nullptr ? "failed" : text, result);
}

std::string Cuda::version() const {
  int number = 0;
  check(driver_version(&number), "cuDriverGetVersion");
  return fmt::format("{}.{}", number / 1000, number % 1000 / 10);
}

int Cuda::device_numbered(int ordinal) const {
  int device = 0;
  check(device_get(&device, ordinal), fmt::format("cuDeviceGet of GPU {}", ordinal));
  return device;
}

std::string Cuda::name_of(int device) const {
  std::array<char, 256> name{};
  check(device_name(name.data(), name.size() - 1, device), "cuDeviceGetName");
  return name.data();
}

std::string Cuda::pci_of(int device) const {
  std::array<char, 32> address{};
  check(device_pci(address.data(), address.size() - 1, device), "cuDeviceGetPCIBusId");
  return lowered(address.data());
}

}  // namespace collsight::bench
