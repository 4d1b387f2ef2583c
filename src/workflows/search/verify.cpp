#include "workflows/search/verify.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/tune/ranges.hpp"
#include "base/text.hpp"
#include "model/rules/index.hpp"
#include "workflows/search/proof.hpp"

namespace collsight::search {
namespace {

using rules::Range;
using rules::Rule;

/// What the plan and the ranks have for one collective.
struct Ground {
  std::vector<Range> sizes;  ///< Rising.
  Survey survey;
};

std::map<Collective, Ground> grounds_of(const SearchPlan& plan, Stopwatch& stopwatch) {
  std::map<Collective, Ground> grounds;
  for (const tune::Use& use : plan.uses) {
    Ground& ground = grounds[use.collective];
    if (ground.sizes.empty()) ground.survey = stopwatch.survey(use.collective, use.size);
    if (plan.of_workload || ground.sizes.empty()) ground.sizes.push_back(use.sizes);
    ground.sizes.back().most = use.sizes.most;
  }
  for (auto& [collective, ground] : grounds) std::ranges::sort(ground.sizes);
  return grounds;
}

/// For each rule, the stretches of sizes at which the plugin would follow it.
std::vector<std::vector<Range>> effective_sizes(std::span<const Rule> rules,
                                                const std::map<Collective, Ground>& grounds, int ranks) {
  const rules::Index index(rules, grounds.begin()->second.survey.nodes, ranks);
  std::set<Bytes> edges;
  for (const Rule& rule : rules) edges.insert({rule.sizes.least, rule.sizes.most + 1});
  std::vector<std::vector<Range>> effective(rules.size());
  for (const auto& [collective, ground] : grounds) {
    const auto available = [pairs = ground.survey.available](Choice choice) { return choice.among(pairs); };
    for (const Range& sizes : ground.sizes) {
      for (Bytes least = sizes.least; least <= sizes.most;) {
        const auto edge = edges.upper_bound(least);
        const Range piece{least, edge == edges.end() ? sizes.most : std::min(*edge - 1, sizes.most)};
        least = piece.most + 1;
        const rules::Answer* answer = index.find({collective, piece.least}, available);
        if (answer == nullptr) continue;
        std::vector<Range>& own = effective[answer->rule];
        if (own.empty() || !tune::touches(own.back(), piece)) own.push_back(piece);
        own.back().most = piece.most;
      }
    }
  }
  return effective;
}

std::string why_idle(const Rule& rule, const std::map<Collective, Ground>& grounds, int ranks) {
  const auto found = grounds.find(rule.scope.collective);
  if (found == grounds.end()) return "its collective was not tried";
  const Ground& ground = found->second;
  if (!rule.scope.fits(ground.survey.nodes, ranks)) {
    return fmt::format("it is not for {} ranks on {}", ranks,
                       counted(static_cast<std::size_t>(ground.survey.nodes), "node"));
  }
  if ((rule.scope.pipe_ops != rules::kAny && rule.scope.pipe_ops != 1) || rule.scope.registered > 0) {
    return "it is only for grouped calls or registered buffers";
  }
  if (!rule.choice.among(ground.survey.available)) return "NCCL marks its choice as unavailable here";
  const bool reached = std::ranges::any_of(ground.sizes, [&rule](const Range& sizes) {
    return sizes.least <= rule.sizes.most && rule.sizes.least <= sizes.most;
  });
  return reached ? "earlier rules shadow it" : "its sizes were not tried";
}

}  // namespace

tune::Tuning judge_rules(const SearchPlan& plan, std::span<const Rule> rules, Stopwatch& stopwatch) {
  const std::map<Collective, Ground> grounds = grounds_of(plan, stopwatch);
  const std::vector<std::vector<Range>> effective = effective_sizes(rules, grounds, plan.ranks);
  tune::Tuning tuning;
  std::vector<Claim> claims;
  for (std::size_t at = 0; at < rules.size(); ++at) {
    Rule rule = rules[at];
    if (effective[at].empty()) {
      tuning.rules.push_back({.rule = rule,
                              .standing = tune::Standing::untested,
                              .reason = why_idle(rule, grounds, plan.ranks)});
    }
    for (const Range& sizes : effective[at]) {
      rule.sizes = sizes;
      claims.push_back(claim_of(rule, plan.uses));
    }
  }
  std::ranges::move(prove(claims, stopwatch), std::back_inserter(tuning.rules));
  std::ranges::stable_sort(tuning.rules, {}, [](const tune::Judged& judged) { return judged.rule.line; });
  return tuning;
}

}  // namespace collsight::search
