// The names under which NCCL passes functions, data types, algorithms and protocols. A name's place in its
// list is NCCL's number for it, which is what recordings store.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>

#include "probes/format/records.hpp"

namespace collsight::nccl {

using NameList = std::span<const char* const>;

inline constexpr std::array kFunctions{"Broadcast", "Reduce",   "AllGather", "ReduceScatter",
                                       "AllReduce", "SendRecv", "Send",      "Recv",
                                       "AlltoAll",  "Scatter",  "Gather",    "AllGatherV"};
/// NCCL has no name for uint8, and for no other type.
inline constexpr std::array kDataTypes{"ncclInt8",    "Unknown",      "ncclInt32",      "ncclUint32",
                                       "ncclInt64",   "ncclUint64",   "ncclFloat16",    "ncclFloat32",
                                       "ncclFloat64", "ncclBfloat16", "ncclFloat8e4m3", "ncclFloat8e5m2"};
inline constexpr std::array kAlgorithms{"TREE",      "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS",
                                        "NVLS_TREE", "PAT"};
inline constexpr std::array kProtocols{"LL", "LL128", "SIMPLE"};

inline std::uint8_t code_in(NameList names, const char* name) noexcept {
  for (std::size_t code = 0; name != nullptr && code < names.size(); ++code) {
    if (std::strcmp(name, names[code]) == 0) return static_cast<std::uint8_t>(code);
  }
  return format::kUnknownCode;
}

inline const char* name_in(NameList names, std::uint8_t code) noexcept {
  return code < names.size() ? names[code] : "Invalid";
}

/// Remembers the last name by its address: NCCL's are constants, and a job repeats itself.
class NameDecoder {
 public:
  std::uint8_t operator()(NameList names, const char* name) noexcept {
    if (name != name_) [[unlikely]] {
      name_ = name;
      code_ = code_in(names, name);
    }
    return code_;
  }

 private:
  const char* name_ = nullptr;
  std::uint8_t code_ = format::kUnknownCode;
};

}  // namespace collsight::nccl
