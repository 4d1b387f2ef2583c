// The few functions of NCCL that the worker calls, from one loaded copy of it.
#pragma once

#include "worker/backends/nccl/cuda_api.hpp"

namespace collsight::bench {

struct Nccl {
  using Result = int;
  using Comm = struct NcclComm*;
  struct UniqueId {
    std::array<unsigned char, 128> bytes{};
  };
  using Copying = Result(const void* from, void* to, std::size_t count, int type, Comm, Cuda::Stream);
  using Reducing = Result(const void* from, void* to, std::size_t count, int type, int op, Comm,
                          Cuda::Stream);
  using Rooted = Result(const void* from, void* to, std::size_t count, int type, int root, Comm,
                        Cuda::Stream);
  using Messaging = Result(void* buffer, std::size_t count, int type, int peer, Comm, Cuda::Stream);

  static constexpr int kScalarOnHost = 1;
  static constexpr int kSymmetricWindow = 1;
  static constexpr int kNoColor = -1;

  /// Needs NCCL 2.18, the first to split communicators.
  explicit Nccl(SharedLibrary loaded);

  /// Throws NCCL's own words unless `result` is success.
  void check(Result result, std::string_view call) const;

  /// "2.28.9".
  [[nodiscard]] std::string version() const;

  SharedLibrary library;
  Result (*get_version)(int* version) = nullptr;
  const char* (*error_string)(Result error) = nullptr;
  const char* (*last_error)(Comm unused) = nullptr;
  Result (*unique_id)(UniqueId* id) = nullptr;
  Result (*init_rank)(Comm* comm, int ranks, UniqueId id, int rank) = nullptr;
  Result (*split)(Comm comm, int color, int key, Comm* part, void* config) = nullptr;
  Result (*rank_in)(Comm comm, int* rank) = nullptr;
  Result (*ranks_in)(Comm comm, int* ranks) = nullptr;
  Result (*async_error)(Comm comm, Result* error) = nullptr;
  Result (*destroy)(Comm comm) = nullptr;
  Result (*abort)(Comm comm) = nullptr;
  Result (*group_start)() = nullptr;
  Result (*group_end)() = nullptr;
  Reducing* all_reduce = nullptr;
  Reducing* reduce_scatter = nullptr;
  Copying* all_gather = nullptr;
  Result (*reduce)(const void* from, void* to, std::size_t count, int type, int op, int root, Comm,
                   Cuda::Stream) = nullptr;
  Rooted* broadcast = nullptr;
  Messaging* send = nullptr;
  Messaging* recv = nullptr;
  Result (*create_premultiplied_sum)(int* op, void* factor, int type, int residence, Comm) = nullptr;

  // Null before 2.19.
  Result (*allocate)(Cuda::Memory* memory, std::size_t bytes) = nullptr;
  Result (*release)(Cuda::Memory memory) = nullptr;
  Result (*register_buffer)(Comm, void* buffer, std::size_t bytes, void** registration) = nullptr;
  Result (*deregister_buffer)(Comm, void* registration) = nullptr;
  // Null before 2.27.
  Result (*register_window)(Comm, void* buffer, std::size_t bytes, void** window, int flags) = nullptr;
  Result (*deregister_window)(Comm, void* window) = nullptr;
  // Null before 2.28.
  Copying* all_to_all = nullptr;
  Rooted* gather = nullptr;
  Rooted* scatter = nullptr;
};

}  // namespace collsight::bench
