#include "workflows/check/pairwise.hpp"

#include <algorithm>

namespace collsight::check {
namespace {

/// Each takes its transport long enough that latency is a small part, and some hundreds fit in a second.
constexpr Bytes kLeastPairBytes = Bytes{1} << 20U;
constexpr Bytes kPairBytesOnSharedGpu = Bytes{4} << 20U;
constexpr Bytes kPairBytesOnOwnGpus = Bytes{64} << 20U;
/// With the sweep's 30 s and the repeats, `check` stays under a minute.
constexpr Nanos kLongestPairPass = std::chrono::seconds{10};

}  // namespace

std::optional<bench::PairPass> plan_pairs(const CheckOptions& options, const launch::Placement& placement,
                                          const RunFolder& folder) {
  // Processes that share a GPU would time the driver's time slices.
  if (!options.pairwise || placement.sharing == launch::Sharing::processes) return std::nullopt;
  const Bytes usual = placement.backend == launch::BackendKind::mpi ? kLeastPairBytes
                      : placement.sharing                           ? kPairBytesOnSharedGpu
                                                                    : kPairBytesOnOwnGpus;
  return bench::PairPass{std::clamp(options.largest.value_or(usual), kLeastPairBytes, usual),
                         std::min(options.time_limit, kLongestPairPass),
                         std::filesystem::absolute(folder.pairs()),
                         std::filesystem::absolute(folder.scratch())};
}

}  // namespace collsight::check
