// Made-up sweeps whose true times are known, and the score of rules chosen from their noisy samples.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "model/rules/rule.hpp"

namespace collsight::test {

/// Where NCCL's default is not the fastest candidate.
enum class Mistakes : std::uint8_t {
  stretches,  ///< Over one or two stretches of sizes, it takes the next fastest algorithm and protocol.
  model,      ///< It picks by a model whose latencies and bandwidths are off by some 25%.
  scattered,  ///< At two sizes in five, drawn one by one, it takes any of the six fastest candidates.
  steps,      ///< Times jump every few sizes; on half the steps no candidate beats it, and some come close.
};

constexpr std::size_t kCandidates = 15;
constexpr std::size_t kSweptSizes = 20;

struct RuleScore {
  double worse_share =
      0;  ///< Of sizes, those at which the rules' pick is more than 2% slower than the default.
  double gain_kept = 0;  ///< Net of losses, as a share of what the fastest candidates offer.
  double rules_ratio =
      0;  ///< Over the number of stretches on which one candidate is fastest and gains over 2%.
};

/// All-reduces on `topologies` numbers of ranks. Each has five pairs of algorithm and protocol, each with
/// three channel counts within a few percent of each other, and three samples of each and of the default.
class NoisySweep {
 public:
  NoisySweep(Mistakes mistakes, int topologies, double noise, std::uint64_t seed);

  [[nodiscard]] const std::string& csv() const { return csv_; }
  [[nodiscard]] RuleScore score(const std::vector<rules::Rule>& rules) const;

  /// At each size, each candidate's time and then the default's.
  using Truth = std::array<std::array<double, kCandidates + 1>, kSweptSizes>;

 private:
  std::vector<Truth> truths_;
  std::string csv_;
};

}  // namespace collsight::test
