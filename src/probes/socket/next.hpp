// Finds the function that one of this library's stands in front of.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <type_traits>

namespace collsight::socket_probe {

template <class Function>
Function* find_next(std::atomic<Function*>& found, const char* name) {
  Function* function = found.load(std::memory_order_relaxed);
  if (function == nullptr) [[unlikely]] {
    function = reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
    found.store(function, std::memory_order_relaxed);
  }
  return function;
}

}  // namespace collsight::socket_probe

/// Defines `next_NAME()`. The look-up is made as the library loads, since a signal handler may not make it,
/// or earlier if another library's constructor calls first.
#define COLLSIGHT_NEXT(name, ...)                                                 \
  static auto next_##name() {                                                     \
    static constinit std::atomic<std::add_pointer_t<__VA_ARGS__>> found{nullptr}; \
    return collsight::socket_probe::find_next(found, #name);                      \
  }                                                                               \
  [[gnu::constructor]] static void find_next_##name() { next_##name(); }

#define COLLSIGHT_EXPORT extern "C" [[gnu::visibility("default")]]
