// Calls into a library only if the job has loaded it: the probe links none of NVIDIA's, and loads none.
#pragma once

#include <dlfcn.h>

namespace collsight::sampler {

class LoadedLibrary {
 public:
  /// Null stands for the program.
  explicit LoadedLibrary(const char* name) : handle_(::dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) {}
  LoadedLibrary(const LoadedLibrary&) = delete;
  LoadedLibrary& operator=(const LoadedLibrary&) = delete;
  ~LoadedLibrary() {
    if (handle_ != nullptr) ::dlclose(handle_);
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

}  // namespace collsight::sampler
