#include "probes/nccl/identity.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "probes/nccl/sampler/loaded_library.hpp"

namespace collsight::nccl {
namespace {

using Uuid = std::array<std::uint8_t, 16>;

/// As nvidia-smi shows it.
std::string show_uuid(const Uuid& uuid) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "GPU";
  for (std::size_t at = 0; at < uuid.size(); ++at) {
    if (at == 0 || at == 4 || at == 6 || at == 8 || at == 10) text += '-';
    text += kDigits[uuid[at] / 16];
    text += kDigits[uuid[at] % 16];
  }
  return text;
}

}  // namespace

std::string nccl_version(const void* address) {
  Dl_info place{};
  if (::dladdr(address, &place) == 0) return {};
  int code = 0;
  if (!sampler::LoadedLibrary(place.dli_fname).call("ncclGetVersion", &code) &&
      !sampler::LoadedLibrary(nullptr).call("ncclGetVersion", &code)) {
    return {};
  }
  return std::to_string(code / 10000) + '.' + std::to_string(code / 100 % 100) + '.' +
         std::to_string(code % 100);
}

format::Fields current_gpu() {
  const sampler::LoadedLibrary driver("libcuda.so.1");
  int device = 0;
  if (!driver.call("cuCtxGetDevice", &device)) return {};
  format::Fields gpu{{"device", std::to_string(device)}};
  if (Uuid uuid{}; driver.call("cuDeviceGetUuid_v2", &uuid, device)) gpu["gpu"] = show_uuid(uuid);
  std::array<char, 32> pci{};
  if (driver.call("cuDeviceGetPCIBusId", pci.data(), static_cast<int>(pci.size() - 1), device)) {
    gpu["pci"] = pci.data();
  }
  return gpu;
}

}  // namespace collsight::nccl
