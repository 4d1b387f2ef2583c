#include "analysis/diagnose/speed/slow_pairs.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/stats/summary.hpp"

namespace collsight {
namespace {

using bench::PairTime;

/// What all of a part's links have in common is blamed once this share of them is slow.
constexpr double kMostOfItsLinks = 0.75;

struct SlowPart {
  PairFault suspect{};
  int rank = 0;   ///< A host goes by its first rank.
  int other = 0;  ///< The second of two hosts. For a rank, whether the links cross hosts.

  auto operator<=>(const SlowPart&) const = default;
};

/// Indices of the links that leave a part, and of those that enter it.
using Sides = std::array<std::vector<std::size_t>, 2>;

class PairBlame {
 public:
  explicit PairBlame(PairVerdict& verdict) : verdict_(verdict), times_(verdict.times), open_(verdict.slow) {
    std::map<std::string, int> first_ranks;
    for (int rank = 0; rank < times_.ranks(); ++rank) {
      host_of_.push_back(first_ranks.try_emplace(times_.host(rank), rank).first->second);
    }
  }

  void blame_parts() {
    for (const auto& [part, sides] : parts()) {
      const bool out = explains(part, sides[0], true);
      const bool in = explains(part, sides[1], false);
      if (!out && !in) continue;
      std::vector<double> gbps;
      double usual_us = 0;
      std::size_t all = 0;
      for (const std::size_t side : {0, 1}) {
        all += (side == 0 ? out : in) ? sides[side].size() : 0;
        for (const std::size_t at : sides[side]) {
          const PairTime& link = times_.links[at];
          if (open_[at] && (side == 0 ? out : in)) gbps.push_back(times_.gbps(link.time_us));
          usual_us = verdict_.share(link) * link.time_us;
          open_[at] = false;
        }
      }
      verdict_.findings.push_back(about(part, {.part = part.suspect,
                                               .sending = out,
                                               .receiving = in,
                                               .gbps = median(gbps),
                                               .usual_gbps = times_.gbps(usual_us),
                                               .slow_links = gbps.size(),
                                               .links = all}));
    }
  }

  void blame_links() {
    std::vector<std::size_t> left;
    for (std::size_t at = 0; at < open_.size(); ++at) {
      if (open_[at]) left.push_back(at);
    }
    std::ranges::sort(left, {}, [this](std::size_t at) { return verdict_.share(times_.links[at]); });
    std::map<std::pair<int, int>, std::size_t> named;
    for (const std::size_t at : left) {
      const PairTime& link = times_.links[at];
      const double gbps = times_.gbps(link.time_us);
      if (const auto reverse = named.find({link.receiver, link.sender}); reverse != named.end()) {
        std::get<SlowPairs>(verdict_.findings[reverse->second].detail).reverse_gbps = gbps;
        continue;
      }
      named[{link.sender, link.receiver}] = verdict_.findings.size();
      verdict_.findings.push_back({.cause = Cause::slow_link,
                                   .ranks = {link.sender},
                                   .peer = link.receiver,
                                   .host = times_.host(link.sender),
                                   .detail = SlowPairs{.part = PairFault::link,
                                                       .peer_host = times_.host(link.receiver),
                                                       .between_hosts = times_.crosses_hosts(link),
                                                       .sending = true,
                                                       .gbps = gbps,
                                                       .usual_gbps = gbps / verdict_.share(link),
                                                       .samples = link.samples,
                                                       .size_bytes = times_.size}});
    }
  }

 private:
  [[nodiscard]] int host_of(int rank) const { return host_of_[static_cast<std::size_t>(rank)]; }

  [[nodiscard]] std::map<SlowPart, Sides> parts() const {
    std::map<SlowPart, Sides> parts;
    for (std::size_t at = 0; at < times_.links.size(); ++at) {
      const PairTime& link = times_.links[at];
      const int from = host_of(link.sender);
      const int to = host_of(link.receiver);
      parts[{PairFault::rank, link.sender, from != to ? 1 : 0}][0].push_back(at);
      parts[{PairFault::rank, link.receiver, from != to ? 1 : 0}][1].push_back(at);
      if (from == to) {
        parts[{PairFault::host_inside, from}][0].push_back(at);
        continue;
      }
      parts[{PairFault::host_network, from}][0].push_back(at);
      parts[{PairFault::host_network, to}][1].push_back(at);
      parts[{PairFault::two_hosts, std::min(from, to), std::max(from, to)}][from < to ? 0 : 1].push_back(at);
    }
    return parts;
  }

  /// Whether most of these links are slow, and no single thing at their far ends could be the cause instead.
  [[nodiscard]] bool explains(const SlowPart& part, const std::vector<std::size_t>& links,
                              bool leaving) const {
    std::set<int> near;
    std::set<int> far;
    double slow = 0;
    double judged = 0;
    for (const std::size_t at : links) {
      judged += verdict_.slow[at] && !open_[at] ? 0 : 1;
      if (!open_[at]) continue;
      ++slow;
      const PairTime& link = times_.links[at];
      const int other = leaving ? link.receiver : link.sender;
      near.insert(leaving ? link.sender : link.receiver);
      far.insert(part.suspect == PairFault::host_network ? host_of(other) : other);
    }
    const bool of_several_ranks =
        part.suspect == PairFault::two_hosts || part.suspect == PairFault::host_inside;
    return slow >= kMostOfItsLinks * judged && far.size() > 1 && (!of_several_ranks || near.size() > 1);
  }

  [[nodiscard]] Finding about(const SlowPart& part, SlowPairs slow) const {
    Finding finding{.cause = Cause::slow_link, .host = times_.host(part.rank)};
    const bool of_a_rank = part.suspect == PairFault::rank;
    if (of_a_rank ||
        (part.suspect == PairFault::host_network && std::ranges::count(host_of_, part.rank) == 1))
      finding.ranks = {part.rank};
    if (part.suspect == PairFault::two_hosts) {
      slow.peer_host = times_.host(part.other);
    } else {
      finding.suspect_hosts = {finding.host};
    }
    slow.between_hosts = of_a_rank ? part.other != 0 : part.suspect != PairFault::host_inside;
    slow.size_bytes = times_.size;
    finding.detail = std::move(slow);
    return finding;
  }

  PairVerdict& verdict_;
  const bench::PairTimes& times_;
  std::vector<bool> open_;  ///< Slow, and not yet accounted for.
  std::vector<int> host_of_;
};

}  // namespace

PairVerdict judge_pairs(bench::PairTimes times, Slowness slowness) {
  PairVerdict verdict{std::move(times)};
  verdict.usual_us = usual_times_us(verdict.times);
  for (const PairTime& link : verdict.times.links) {
    const double share = verdict.share(link);
    verdict.slow.push_back(share < slowness.share && link.time_us * (1 - share) > slowness.longer_us);
  }
  PairBlame blame(verdict);
  blame.blame_parts();
  blame.blame_links();
  return verdict;
}

}  // namespace collsight
