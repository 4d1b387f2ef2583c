#include "probes/cupti/gpu_fact.hpp"

#include <dlfcn.h>

#include <array>
#include <cctype>
#include <string>

#include "probes/writer/writer.hpp"

namespace collsight::cupti {
namespace {

using DeviceUuid = std::array<unsigned char, 16>;

/// The driver is among the process's libraries, but seldom among its global ones.
void* driver() {
  static void* const kHandle = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return kHandle;
}

template <class... Arguments>
bool ask_driver(const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(::dlsym(driver(), name));
  return function != nullptr && function(arguments...) == 0;
}

/// As nvidia-smi writes it.
std::string uuid_text(const DeviceUuid& uuid) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "GPU";
  for (std::size_t at = 0; at < uuid.size(); ++at) {
    if (at == 0 || at == 4 || at == 6 || at == 8 || at == 10) text += '-';
    text += {kDigits[uuid[at] / 16], kDigits[uuid[at] % 16]};
  }
  return text;
}

}  // namespace

void state_gpu_fact(std::uint32_t device) {
  int handle = 0;
  if (driver() == nullptr || !ask_driver("cuDeviceGet", &handle, static_cast<int>(device))) return;
  format::Fields fields{{"kind", "gpu"}, {"device", std::to_string(device)}};
  if (DeviceUuid uuid{}; ask_driver("cuDeviceGetUuid", &uuid, handle)) fields.emplace("gpu", uuid_text(uuid));
  constexpr int kTextBytes = 255;
  std::array<char, kTextBytes + 1> text{};
  if (ask_driver("cuDeviceGetName", text.data(), kTextBytes, handle)) fields.emplace("name", text.data());
  if (ask_driver("cuDeviceGetPCIBusId", text.data(), kTextBytes, handle)) {
    for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    fields.emplace("pci", text.data());
  }
  record::state_fact(fields, record::Holds::until_retracted);
}

}  // namespace collsight::cupti
