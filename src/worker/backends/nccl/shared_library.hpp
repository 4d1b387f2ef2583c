// A library loaded at run time, so that a build without CUDA runs on a machine with it.
#pragma once

#include <string>

#include "base/error.hpp"

namespace collsight::bench {

/// It stays loaded: CUDA and NCCL leave threads running.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& name);

  /// Loads the file at `path` as if it were another library, with variables of its own.
  static SharedLibrary private_copy(const std::string& path);

  /// Where the loader found it.
  [[nodiscard]] std::string path() const;

  /// Null if it has no such function.
  template <class Function>
  void bind_if_present(const char* name, Function*& function) const {
    function = reinterpret_cast<Function*>(find(name));
  }

  template <class Function>
  void bind(const char* name, Function*& function) const {
    bind_if_present(name, function);
    if (function == nullptr)
      throw Error("{} has no function {}: it is too old, or another library", path(), name);
  }

 private:
  [[nodiscard]] void* find(const char* name) const;

  void* handle_;
};

}  // namespace collsight::bench
