#include "probes/cupti/redirect.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <exception>
#include <functional>

// NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as numbers.
namespace collsight::cupti {
namespace {

#if defined(__x86_64__)
constexpr std::uint32_t kCallSlot = R_X86_64_JUMP_SLOT;
constexpr std::uint32_t kAddressSlot = R_X86_64_GLOB_DAT;
#elif defined(__aarch64__)
constexpr std::uint32_t kCallSlot = R_AARCH64_JUMP_SLOT;
constexpr std::uint32_t kAddressSlot = R_AARCH64_GLOB_DAT;
#endif

/// Libraries stay mapped while `visit` runs.
void for_each_library(const std::function<void(const dl_phdr_info&)>& visit) {
  struct Walk {
    const std::function<void(const dl_phdr_info&)>& visit;
    std::exception_ptr failure;
  } walk{visit, nullptr};
  const auto step = [](dl_phdr_info* library, std::size_t, void* data) {
    Walk& state = *static_cast<Walk*>(data);
    try {
      state.visit(*library);
    } catch (...) {
      state.failure = std::current_exception();
    }
    return state.failure ? 1 : 0;
  };
  ::dl_iterate_phdr(step, &walk);
  if (walk.failure) std::rethrow_exception(walk.failure);
}

class Image {
 public:
  explicit Image(const dl_phdr_info& library) : path_(library.dlpi_name), base_(library.dlpi_addr) {
    for (const Elf64_Phdr& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
      const std::uintptr_t start = base_ + segment.p_vaddr;
      if (segment.p_type == PT_DYNAMIC) dynamic_ = reinterpret_cast<const Elf64_Dyn*>(start);
      if (segment.p_type != PT_GNU_RELRO) continue;
      sealed_from_ = page_of(start);
      sealed_to_ = page_of(start + segment.p_memsz);
    }
  }

  [[nodiscard]] bool needs(std::string_view provider) const {
    for (const Elf64_Dyn* entry = dynamic_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag != DT_NEEDED) continue;
      if (std::string_view(table<char>(DT_STRTAB) + entry->d_un.d_val).starts_with(provider)) return true;
    }
    return false;
  }

  void redirect(std::span<const Redirection> redirections) const {
    // This waits for a library that is still being relocated, and keeps it loaded meanwhile.
    void* handle = ::dlopen(path_.empty() ? nullptr : path_.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) return;
    bool is_in_place = false;
    for_each_library([&](const dl_phdr_info& library) {
      is_in_place |= library.dlpi_addr == base_ && path_ == library.dlpi_name;
    });
    if (is_in_place) {
      rewrite(handle, {table<Elf64_Rela>(DT_JMPREL), value(DT_PLTRELSZ) / sizeof(Elf64_Rela)}, redirections);
      rewrite(handle, {table<Elf64_Rela>(DT_RELA), value(DT_RELASZ) / sizeof(Elf64_Rela)}, redirections);
    }
    ::dlclose(handle);
  }

 private:
  static std::uintptr_t page_of(std::uintptr_t address) { return address - address % ::getpagesize(); }

  [[nodiscard]] std::uint64_t value(std::int64_t tag) const {
    const Elf64_Dyn* entry = dynamic_;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
  }

  /// glibc has made these addresses absolute wherever the dynamic section is writable.
  template <class Entry>
  [[nodiscard]] const Entry* table(std::int64_t tag) const {
    const std::uintptr_t address = value(tag);
    return reinterpret_cast<const Entry*>(address < base_ ? base_ + address : address);
  }

  void rewrite(void* handle, std::span<const Elf64_Rela> relocations,
               std::span<const Redirection> redirections) const {
    const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
    const auto* names = table<char>(DT_STRTAB);
    for (const Elf64_Rela& relocation : relocations) {
      const std::uint32_t type = ELF64_R_TYPE(relocation.r_info);
      if (type != kCallSlot && type != kAddressSlot) continue;
      const char* name = names + symbols[ELF64_R_SYM(relocation.r_info)].st_name;
      for (const Redirection& wanted : redirections) {
        if (std::strcmp(name, wanted.name) == 0 && ::dlsym(handle, name) == wanted.original) {
          store(base_ + relocation.r_offset, wanted.replacement);
        }
      }
    }
  }

  void store(std::uintptr_t address, void* function) const {
    const std::atomic_ref slot(*reinterpret_cast<void**>(address));
    if (slot.load() == function) return;
    void* page = reinterpret_cast<void*>(page_of(address));
    const bool sealed = address >= sealed_from_ && address < sealed_to_;
    if (sealed && ::mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
    slot.store(function);
    if (sealed) ::mprotect(page, 1, PROT_READ);
  }

  std::string path_;
  std::uintptr_t base_;
  const Elf64_Dyn* dynamic_ = nullptr;
  std::uintptr_t sealed_from_ = 0;
  std::uintptr_t sealed_to_ = 0;
};

}  // namespace

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  for_each_library([&](const dl_phdr_info& library) { paths.emplace_back(library.dlpi_name); });
  return paths;
}

std::uint64_t library_loads() {
  std::uint64_t loads = 0;
  const auto first_only = [](dl_phdr_info* library, std::size_t, void* count) {
    *static_cast<std::uint64_t*>(count) = library->dlpi_adds;
    return 1;
  };
  ::dl_iterate_phdr(first_only, &loads);
  return loads;
}

void redirect_imports(std::string_view provider, std::span<const Redirection> redirections) {
  std::vector<Image> users;
  for_each_library([&](const dl_phdr_info& library) {
    if (Image image(library); image.needs(provider)) users.push_back(std::move(image));
  });
  for (const Image& user : users) user.redirect(redirections);
}

}  // namespace collsight::cupti
// NOLINTEND(performance-no-int-to-ptr)
