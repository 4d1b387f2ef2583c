#include "worker/backends/nccl/shared_library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "base/files.hpp"

namespace collsight::bench {

SharedLibrary::SharedLibrary(const std::string& name)
    : handle_(::dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw Error("{}", ::dlerror());
}

SharedLibrary SharedLibrary::private_copy(const std::string& path) {
  constexpr std::size_t kCopyStep = std::size_t{1} << 30U;
  // In memory, so that no end of the process leaves it behind. It stays open, because the loader would take a
  // later copy under the same number for this one.
  const int copy = ::memfd_create(std::filesystem::path(path).filename().c_str(), MFD_CLOEXEC);
  const Descriptor original(copy < 0 ? -1 : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  ssize_t copied = original ? 1 : -1;
  while (copied > 0) copied = ::sendfile(copy, original.get(), nullptr, kCopyStep);
  if (copied < 0) throw Error("{}: cannot copy into memory: {}", path, last_system_error());
  return SharedLibrary(fmt::format("/proc/self/fd/{}", copy));
}

std::string SharedLibrary::path() const {
  const link_map* map = nullptr;
  return ::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

SharedLibrary::Symbol SharedLibrary::find(const char* name) const { return {::dlsym(handle_, name)}; }

SharedLibrary::Symbol SharedLibrary::require(const char* name) const {
  if (const Symbol symbol = find(name); symbol.address != nullptr) return symbol;
  throw Error("{} has no function {}: it is too old, or another library", path(), name);
}

}  // namespace collsight::bench
