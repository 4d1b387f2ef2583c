// PyTorch's names for collectives and data types, which its profiler and its flight recorder share.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "trace/trace.hpp"

namespace collsight::imports {

/// From a name such as "_allgather_base" or "ncclDevKernel_AllReduce_Sum_f32_RING_LL".
Collective function_named(std::string_view name);

/// True for no name, too.
bool knows_torch_type(std::string_view type);

/// Sets the count and type of an op whose function is set, from the elements in its input and output.
void set_torch_size(Op& op, std::string_view type, std::uint64_t input, std::uint64_t output, int ranks);

/// From "[0, 8, 16]". Empty if the list is shortened or is none.
std::vector<int> ranks_in(std::string_view list);

/// The rank in a file's name: the number after "rank", or else the number at its end.
std::optional<int> rank_in_name(std::string_view file, bool or_last_number);

}  // namespace collsight::imports
