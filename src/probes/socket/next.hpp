// Finds the function that one of this library's stands in front of.
#pragma once

#include <dlfcn.h>

#include <array>
#include <atomic>

namespace collsight::socket_probe {

/// Looked up as the library loads, since a signal handler may not do that. Null until then.
template <auto kName>
static std::atomic<void*> next_function{::dlsym(RTLD_NEXT, kName.data())};

/// Another library's constructor may call before this library has loaded.
template <auto kName>
static void* find_next() {
  void* function = next_function<kName>.load(std::memory_order_relaxed);
  if (function != nullptr) [[likely]]
    return function;
  return next_function<kName> = ::dlsym(RTLD_NEXT, kName.data());
}

}  // namespace collsight::socket_probe

#define COLLSIGHT_NEXT(name) \
  reinterpret_cast<decltype(&::name)>(collsight::socket_probe::find_next<std::to_array(#name)>())

#define COLLSIGHT_EXPORT extern "C" [[gnu::visibility("default")]]
