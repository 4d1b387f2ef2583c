// Whose code made a call.
#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "probes/socket/probe.hpp"

namespace collsight::socket_probe {
namespace {

bool holds_address(const dl_phdr_info& library, std::uintptr_t address) {
  return std::ranges::any_of(
      std::span(library.dlpi_phdr, library.dlpi_phnum), [&](const ElfW(Phdr) & segment) {
        return segment.p_type == PT_LOAD && address - (library.dlpi_addr + segment.p_vaddr) < segment.p_memsz;
      });
}

// NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as numbers.
std::string_view soname_of(const dl_phdr_info& library) {
  std::uintptr_t strings = 0;
  const ElfW(Dyn)* soname = nullptr;
  for (const auto& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(library.dlpi_addr + segment.p_vaddr);
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
      if (entry->d_tag == DT_SONAME) soname = entry;
    }
  }
  if (soname == nullptr) return {};
  // glibc relocates the table's address only where the dynamic section is writable.
  if (!holds_address(library, strings)) strings += library.dlpi_addr;
  if (!holds_address(library, strings)) return {};
  return reinterpret_cast<const char*>(strings + soname->d_un.d_val);
}
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace

// dladdr and dlsym would wait for the loader's lock, which a thread holds for as long as a library's
// constructors run, and those may be waiting for this very socket.
bool is_in_nccl(const void* code) {
  enum Answer { kGoOn = 0, kNccl, kOther };
  const auto look = [](dl_phdr_info* library, std::size_t, void* address) -> int {
    if (!holds_address(*library, *static_cast<std::uintptr_t*>(address))) return kGoOn;
    const std::string_view name = soname_of(*library);
    return name.starts_with("libnccl.so") || name.starts_with("libnccl-net") ? kNccl : kOther;
  };
  auto address = reinterpret_cast<std::uintptr_t>(code);
  return ::dl_iterate_phdr(look, &address) == kNccl;
}

}  // namespace collsight::socket_probe
