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

std::optional<PairVerdict> read_pairs(const RunFolder& folder, const Measurements& measurements) {
  std::error_code absent;
  if (!is_regular_file(folder.pairs(), absent)) return std::nullopt;
  bench::PairTimes times = bench::read_pair_times(folder.pairs());
  if (times.links.empty()) return std::nullopt;
  const auto backend = measurements.setup.find("backend");
  const bool own_gpus = backend != measurements.setup.end() && backend->second == "nccl" &&
                        !measurements.setup.contains("share_gpu");
  return judge_pairs(std::move(times), own_gpus ? kSlowOnOwnGpus : kSlowWhenSharing);
}

void add_pair_findings(const PairVerdict& pairs, Diagnosis& diagnosis) {
  std::vector<Finding> own;
  for (const Finding& finding : pairs.findings) {
    const auto known = std::ranges::find_if(diagnosis.findings, [&finding](const Finding& each) {
      const bool slows_links = each.cause == Cause::slow_link || each.cause == Cause::starved_proxy;
      return slows_links && each.rank && (each.rank == finding.rank || each.rank == finding.peer);
    });
    if (known == diagnosis.findings.end()) {
      own.push_back(finding);
    } else {
      known->evidence.push_back("In the pairwise pass: " + finding.summary);
    }
  }
  for (Finding& finding : own) add_finding(diagnosis, std::move(finding));
}

}  // namespace collsight::check
