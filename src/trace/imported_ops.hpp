// What traces from other tools need beyond those that collsight records.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace collsight {

/// Beside `format::OpFlags`: the op's `count` is nccl-tests' size, in bytes. Some tools give no data type,
/// and an uneven all-to-all has no count per rank.
constexpr std::uint8_t kCountIsSize = 64;

/// Whether it is one of NCCL's or RCCL's kernels. The name may be mangled.
bool is_nccl_kernel_name(std::string_view name);

/// Stands for the communicator's id where a tool gives only a name and members. It is their FNV-1a hash.
constexpr std::uint64_t group_id(std::string_view name, std::span<const int> ranks) {
  constexpr std::uint64_t kPrime = 0x100000001b3;
  std::uint64_t id = 0xcbf29ce484222325;
  for (const char letter : name) id = (id ^ static_cast<unsigned char>(letter)) * kPrime;
  for (const int rank : ranks) id = (id ^ (static_cast<std::uint64_t>(rank) + 256)) * kPrime;
  return id;
}

/// "group 72, EXPERT_MODEL_PARALLEL_GROUP", from PyTorch's name and description.
inline std::string group_title(std::string_view name, std::string_view description) {
  const bool described = !description.empty() && description != "undefined";
  return fmt::format("group {}{}{}", name, described ? ", " : "", described ? description : "");
}

}  // namespace collsight
