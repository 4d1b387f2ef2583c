// An NVTX range, told to the tool that NVTX_INJECTION64_PATH names, with no NVTX header to build against.
#pragma once

#include <string>

namespace collsight::lab {

/// Does nothing if the name is empty or there is no tool.
class NvtxRange {
 public:
  explicit NvtxRange(const std::string& name);
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange();

  /// Loads the tool, which the first range would otherwise have to. False if there is none.
  static bool prepare();

 private:
  bool pushed_ = false;
};

}  // namespace collsight::lab
