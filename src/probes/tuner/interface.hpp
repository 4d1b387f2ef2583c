// NCCL's tuner interfaces, which it does not install. NCCL 2.21 has version 2, and 2.32 goes up to 6.
// Version 1 does not say which communicator asks, so no rule with nodes or ranks could be served.
#pragma once

#include <cstddef>
#include <cstdint>

namespace collsight::tuner {

using Result = int;
constexpr Result kSuccess = 0;

using Logger = void (*)(int level, unsigned long subsystem, const char* file, int line, const char* format,
                        ...);
constexpr int kLogWarning = 2;
constexpr int kLogInfo = 3;
constexpr unsigned long kLogInitAndTuning = 0x1 | 0x40;

/// The table is declared `float**`, but is one array, algorithm by algorithm. The lowest cost wins, and a
/// negative one marks a pair as unavailable.
using Decide = Result (*)(void* context, int collective, std::size_t bytes, int pipe_ops, float* costs,
                          int algorithms, int protocols, int registered, int* channels);
using OldInit = Result (*)(std::size_t ranks, std::size_t nodes, Logger log, void** context);
using Init = Result (*)(void** context, std::uint64_t id, std::size_t ranks, std::size_t nodes, Logger log,
                        void* nvlink_domains, void* constants);
using Finalize = Result (*)(void* context);

struct PluginV2 {
  const char* name;
  OldInit init;
  Result (*decide)(void* context, int collective, std::size_t bytes, int collnet, int nvls, int pipe_ops,
                   int* algorithm, int* protocol, int* channels);
  Finalize finalize;
};

struct PluginV3 {
  const char* name;
  OldInit init;
  Result (*decide)(void* context, int collective, std::size_t bytes, int pipe_ops, float* costs,
                   int algorithms, int protocols, int* channels);
  Finalize finalize;
};

struct PluginV4 {
  const char* name;
  OldInit init;
  Decide decide;
  Finalize finalize;
};

struct PluginV5 {
  const char* name;
  Init init;
  Decide decide;
  Finalize finalize;
};

struct PluginV6 {
  const char* name;
  Init init;
  Decide decide;
  Finalize finalize;
  void* chunk_size;  ///< A function, or null to leave the chunks to NCCL.
};

}  // namespace collsight::tuner
