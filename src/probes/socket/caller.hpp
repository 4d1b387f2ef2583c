// Whose code made a call.
#pragma once

namespace collsight::socket_probe {

/// Whether `code` lies in NCCL's library, under any file name, or in one of its network plugins.
bool is_in_nccl(const void* code);

}  // namespace collsight::socket_probe
