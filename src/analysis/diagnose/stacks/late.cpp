// Where a late rank loses its time. While the others wait, it is seldom still in the line that delayed it:
// after a slow data loader, it runs an ordinary forward pass. So its samples from whole turns between
// collectives are held against its peers', which do the same work and then wait.
#include <algorithm>
#include <set>

#include "analysis/diagnose/stacks/stacks.hpp"
#include "base/stats/chance.hpp"

namespace collsight {
namespace {

/// Tens of lines are tried, and the product of two tails is a few times below the true chance.
constexpr double kMostChanceOfLine = 1e-4;
/// A line must explain a good part of the lateness. One that would explain far more only shows that the
/// ranks run different code.
constexpr double kLeastExplained = 1.0 / 3;
constexpr double kMostExplained = 1.5;
constexpr double kSamplingSlack = 0.15;
/// A line's callers have its excess too. The innermost that keeps this part of the largest is named.
constexpr double kKeptExcess = 0.7;

/// Function, file and line, or 0 for any line. Hosts may keep the same file in different folders.
using CodeKey = std::tuple<std::string_view, std::string_view, int>;

std::array<CodeKey, 2> keys_of(const StackFrame& frame) {
  const std::string_view file = std::string_view(frame.file).substr(frame.file.rfind('/') + 1);
  return {{{frame.function, file, 0}, {frame.function, file, frame.line}}};
}

struct Presence {
  std::size_t samples = 0;
  std::size_t depth = 0;
};

std::map<CodeKey, Presence> presences_in(const RankProfile& profile) {
  std::map<CodeKey, Presence> presences;
  for (const std::vector<CallPath>& sample : profile) {
    std::set<CodeKey> counted;
    for (const CallPath& path : sample) {
      std::size_t depth = 0;
      for (const StackFrame* frame : path) {
        for (const CodeKey& key : keys_of(*frame)) {
          ++depth;
          if (counted.insert(key).second) presences[key] = {presences[key].samples + 1, depth};
        }
      }
    }
  }
  return presences;
}

struct Excess {
  CodeKey key;
  std::size_t depth = 0;
  std::size_t of_peers = 0;
  double share = 0;
};

double part_of(std::size_t part, std::size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

std::vector<Excess> excesses(const RankProfile& own, const RankProfile& peers, double late_share) {
  std::map<CodeKey, Presence> theirs = presences_in(peers);
  std::vector<Excess> found;
  for (const auto& [key, mine] : presences_in(own)) {
    const std::size_t of_peers = theirs[key].samples;
    const double share = part_of(mine.samples, own.size()) - part_of(of_peers, peers.size());
    if (share < kLeastExplained * late_share || share > kMostExplained * late_share + kSamplingSlack)
      continue;
    const double pooled = part_of(mine.samples + of_peers, own.size() + peers.size());
    const double chance = chance_of_at_least(mine.samples, own.size(), pooled) *
                          chance_of_at_least(peers.size() - of_peers, peers.size(), 1 - pooled);
    if (chance <= kMostChanceOfLine) found.push_back({key, mine.depth, of_peers, share});
  }
  return found;
}

}  // namespace

std::optional<StackEvidence> where_late(const RankProfile& own, const RankProfile& peers, double late_share) {
  if (own.empty() || peers.empty()) return std::nullopt;
  std::vector<Excess> found = excesses(own, peers, late_share);
  if (found.empty()) return std::nullopt;
  const double largest = std::ranges::max(found, {}, &Excess::share).share;
  std::erase_if(found, [largest](const Excess& each) { return each.share < kKeptExcess * largest; });
  const Excess innermost = std::ranges::max(found, {}, &Excess::depth);

  std::vector<CallPath> paths;
  for (const std::vector<CallPath>& sample : own) {
    const auto there = std::ranges::find_if(sample, [&innermost](const CallPath& path) {
      return std::ranges::any_of(path, [&innermost](const StackFrame* frame) {
        return std::ranges::count(keys_of(*frame), innermost.key) > 0;
      });
    });
    if (there != sample.end()) paths.push_back(*there);
  }
  StackEvidence evidence = evidence_from(paths);
  // A line that is reached in several ways leaves only their common callers, where the peers may be as often.
  const bool shows_excess = std::ranges::any_of(evidence.frames, [&found](const StackFrame& frame) {
    return std::ranges::any_of(
        found, [&frame](const Excess& each) { return std::ranges::count(keys_of(frame), each.key) > 0; });
  });
  if (!shows_excess || (!evidence.line && !evidence.activity)) return std::nullopt;
  evidence.agreeing = paths.size();
  evidence.samples = own.size();
  evidence.peers_agreeing = innermost.of_peers;
  evidence.peer_samples = peers.size();
  return evidence;
}

}  // namespace collsight
