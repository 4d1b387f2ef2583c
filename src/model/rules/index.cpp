#include "model/rules/index.hpp"

#include <limits>
#include <map>
#include <set>

namespace collsight::rules {

Index::Index(std::span<const Rule> rules, int nodes, int ranks) {
  std::map<Scope, std::vector<std::uint32_t>> alike;
  for (std::uint32_t at = 0; at < rules.size(); ++at) {
    const Scope& scope = rules[at].scope;
    // NCCL's regBuff is 0 or 1.
    if (!scope.fits(nodes, ranks) || scope.registered > 1) continue;
    alike[{scope.collective, kAny, kAny, scope.pipe_ops, scope.registered}].push_back(at);
  }
  for (const auto& [scope, members] : alike) add_layer(rules, members);
  pieces_.push_back({0, static_cast<std::uint32_t>(answers_.size())});
}

void Index::add_layer(std::span<const Rule> rules, const std::vector<std::uint32_t>& members) {
  // At each of these sizes a rule begins to match, or ceases to.
  std::vector<std::pair<Bytes, std::uint32_t>> edges;
  for (const std::uint32_t rule : members) {
    const Range& sizes = rules[rule].sizes;
    edges.emplace_back(sizes.least, rule);
    if (sizes.most < std::numeric_limits<Bytes>::max()) edges.emplace_back(sizes.most + 1, rule);
  }
  std::ranges::sort(edges);

  const auto first = static_cast<std::uint32_t>(pieces_.size());
  std::array<std::set<std::uint32_t>, std::size_t{kAlgorithms} * kProtocols> matching;
  auto edge = edges.begin();
  for (Bytes least = 0;; least = edge->first) {
    for (; edge != edges.end() && edge->first == least; ++edge) {
      std::set<std::uint32_t>& of_pair =
          matching[static_cast<std::size_t>(rules[edge->second].choice.pair())];
      if (of_pair.erase(edge->second) == 0) of_pair.insert(edge->second);
    }
    pieces_.push_back({least, static_cast<std::uint32_t>(answers_.size())});
    for (const std::set<std::uint32_t>& of_pair : matching) {
      if (!of_pair.empty()) answers_.push_back({*of_pair.begin(), rules[*of_pair.begin()].choice});
    }
    std::ranges::sort(std::span(answers_).subspan(pieces_.back().answers), {}, &Answer::rule);
    if (edge == edges.end()) break;
  }
  const Scope& scope = rules[members.front()].scope;
  layers_[static_cast<std::size_t>(scope.collective)].push_back(
      {scope.pipe_ops, scope.registered, first, static_cast<std::uint32_t>(pieces_.size() - 1)});
}

}  // namespace collsight::rules
