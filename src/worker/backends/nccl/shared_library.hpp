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

  /// Becomes a pointer to the function that it is assigned to.
  struct Symbol {
    void* address = nullptr;

    template <class Function>
    operator Function*() const {  // NOLINT(google-explicit-constructor)
      return reinterpret_cast<Function*>(address);
    }
  };
  /// Null if it has no such function.
  [[nodiscard]] Symbol find(const char* name) const;
  [[nodiscard]] Symbol require(const char* name) const;

 private:
  void* handle_;
};

}  // namespace collsight::bench
