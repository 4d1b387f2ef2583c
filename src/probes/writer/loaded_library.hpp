// Calls into a library only if the job has loaded it: the probe links none of NVIDIA's, and loads none.
#pragma once

#include <dlfcn.h>

#include <array>
#include <cstdint>

#include "probes/format/fields.hpp"

namespace collsight::record {

class LoadedLibrary {
 public:
  /// Null stands for the program.
  explicit LoadedLibrary(const char* name) : handle_(::dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) {}
  LoadedLibrary(const LoadedLibrary&) = delete;
  LoadedLibrary& operator=(const LoadedLibrary&) = delete;
  ~LoadedLibrary() {
    if (handle_ != nullptr) ::dlclose(handle_);
  }

  /// Itself, or through a library that it links.
  [[nodiscard]] bool has(const char* name) const {
    return handle_ != nullptr && ::dlsym(handle_, name) != nullptr;
  }

  /// Whether the function exists and gave 0. The arguments must have its parameters' types.
  template <class... Arguments>
  bool call(const char* name, Arguments... arguments) const {
    void* function = handle_ != nullptr ? ::dlsym(handle_, name) : nullptr;
    return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
  }

 private:
  void* handle_;
};

/// `gpu`, as nvidia-smi shows it, and `pci`, as far as CUDA's `driver` knows them.
inline format::Fields gpu_fields(const LoadedLibrary& driver, int device, const char* uuid_function) {
  format::Fields fields;
  if (std::array<std::uint8_t, 16> uuid{}; driver.call(uuid_function, &uuid, device)) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string& text = fields["gpu"] = "GPU";
    for (std::size_t at = 0; at < uuid.size(); ++at) {
      if (at == 0 || at == 4 || at == 6 || at == 8 || at == 10) text += '-';
      text += {kDigits[uuid[at] / 16], kDigits[uuid[at] % 16]};
    }
  }
  std::array<char, 32> pci{};
  if (driver.call("cuDeviceGetPCIBusId", pci.data(), static_cast<int>(pci.size() - 1), device))
    fields["pci"] = pci.data();
  return fields;
}

}  // namespace collsight::record
