// Sends other libraries' calls of a few functions to this one, by rewriting their tables of imports.
// It does for a library loaded in mid-run what LD_PRELOAD does for one loaded first.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace collsight::cupti {

struct Redirection {
  const char* name;
  void* original;  ///< A library whose `name` means another function is left alone.
  void* replacement;
};

/// As the loader names them; the program itself has no name.
std::vector<std::string> loaded_libraries();

/// Grows whenever a library is loaded.
std::uint64_t library_loads();

/// Acts on every library that depends directly on one whose name starts with `provider`.
void redirect_imports(std::string_view provider, std::span<const Redirection> redirections);

}  // namespace collsight::cupti
