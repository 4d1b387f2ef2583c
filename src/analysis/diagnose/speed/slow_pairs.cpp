#include "analysis/diagnose/speed/slow_pairs.hpp"

#include <algorithm>
#include <map>

#include "analysis/diagnose/speed/pair_blame.hpp"
#include "model/speed_tiers.hpp"

namespace collsight {
namespace {

/// For each rank, the first with the same port. Empty unless every rank knows its own.
std::vector<int> cards_as_told(const bench::Fabric& fabric) {
  std::map<std::tuple<int, std::string_view, int>, int> firsts;
  std::vector<int> cards;
  for (const bench::Seat& seat : fabric.seats) {
    if (seat.port() == nullptr) return {};
    cards.push_back(
        firsts
            .try_emplace({seat.host, seat.port()->name, seat.port()->number}, static_cast<int>(cards.size()))
            .first->second);
  }
  return cards;
}

/// The likeliest first. NCCL does not say which card it took, and a net plugin or a file of settings can turn
/// PXN off.
std::vector<CardRouting> possible_routings(const bench::Fabric& fabric, bool on_mpi) {
  std::vector<Relaying> ways{Relaying::always, Relaying::never, Relaying::over_fastest,
                             Relaying::over_all_but_slowest};
  if (on_mpi) std::swap(ways[0], ways[1]);
  if (!fabric.may_relay) ways = {Relaying::never};
  std::vector<CardRouting> routings;
  const auto add = [&](const std::vector<int>& cards, bool told) {
    for (const Relaying way : ways) routings.push_back({cards, way, told});
  };
  if (const std::vector<int> told = cards_as_told(fabric); !told.empty()) add(told, true);
  for (const int neighbours : fabric.ways_to_share()) add(fabric.cards_shared_by(neighbours), false);
  return routings;
}

/// A card with a broken bridge shows no NVLink, just as one with none does. Only most pairs having a bridge
/// tells them apart, and one pair of two is not most.
void spare_unbridged_pairs(const bench::Fabric& fabric, const bench::LinkKinds& kinds, Slowness slowness,
                           PairVerdict& verdict) {
  constexpr std::size_t kLinksOfTwoPairs = 4;
  const std::vector<bench::PairTime>& links = verdict.times.links;
  std::map<bench::LinkKind, std::vector<std::size_t>> by_kind;
  for (std::size_t at = 0; at < links.size(); ++at) {
    if (!verdict.times.crosses_hosts(links[at])) by_kind[kinds.of[at]].push_back(at);
  }
  const auto shows_no_nvlink = [&fabric](int rank) {
    const bench::Seat& seat = fabric.seat(rank);
    return !seat.knows_nvlinks() || seat.hardware->nvlinks + seat.hardware->nvlinks_down == 0;
  };
  for (auto& [kind, slow] : by_kind) {
    if (slow.size() != kLinksOfTwoPairs) continue;
    std::erase_if(slow, [&verdict](std::size_t at) { return !verdict.links[at].slow; });
    if (slow.size() != 2) continue;
    const bench::PairTime& link = links[slow.front()];
    const int host = fabric.seat(link.sender).host;
    std::vector<double> over_pcie;
    for (std::size_t at = 0; at < links.size(); ++at) {
      if (kinds.of[at] != kind && !verdict.times.crosses_hosts(links[at]) &&
          fabric.seat(links[at].sender).host == host)
        over_pcie.push_back(links[at].time_us);
    }
    const bool is_one_pair =
        links[slow.back()].sender == link.receiver && links[slow.back()].receiver == link.sender;
    if (!is_one_pair || over_pcie.empty() || !shows_no_nvlink(link.sender) || !shows_no_nvlink(link.receiver))
      continue;
    // Quicker than that, it has a bridge that is slow. Slower, it has a fault of its own.
    const auto [quickest, slowest] = std::ranges::minmax(over_pcie);
    if (link.time_us * bench::kBridgeOverPcie < quickest || link.time_us * slowness.share > slowest) continue;
    for (const std::size_t at : slow) verdict.links[at].slow = false;
    verdict.doubts.push_back({.code = NoteCode::unbridged_pair,
                              .subject = verdict.times.hosts[static_cast<std::size_t>(link.sender)],
                              .ranks = {link.sender, link.receiver}});
  }
}

/// How many findings there are, and how many of them name a whole host, where another routing may name a
/// card.
using Extent = std::pair<std::size_t, std::ptrdiff_t>;
Extent extent(const std::vector<Finding>& findings) {
  return {findings.size(), std::ranges::count(findings, PairFault::host_network, [](const Finding& finding) {
            return std::get<SlowPairs>(finding.detail).part;
          })};
}

/// A host or a rank that is slow both within its host and beyond has one fault.
std::vector<Finding> one_for_each_accused(std::vector<Finding> findings) {
  std::vector<Finding> merged;
  std::map<std::pair<std::string, std::vector<int>>, std::size_t> places;
  for (Finding& finding : findings) {
    if (!finding.peer && finding.suspect_hosts.size() == 1) {
      const auto [place, is_new] = places.try_emplace({finding.host, finding.ranks}, merged.size());
      if (!is_new) {
        merged[place->second].related.push_back(std::move(finding));
        continue;
      }
    }
    merged.push_back(std::move(finding));
  }
  return merged;
}

}  // namespace

PairVerdict judge_pairs(bench::PairTimes times, Slowness slowness, const Measurements& run) {
  const bench::Fabric fabric(times, run);
  const bench::LinkKinds kinds = find_link_kinds(times, fabric, slowness.gap);
  PairVerdict verdict{std::move(times)};
  for (std::size_t at = 0; at < kinds.of.size(); ++at) {
    const double time_us = verdict.times.links[at].time_us;
    const double usual_us = kinds.usual_us[at];
    verdict.links.push_back({kinds.of[at].path, usual_us,
                             usual_us < slowness.share * time_us && time_us - usual_us > slowness.longer_us});
  }
  spare_unbridged_pairs(fabric, kinds, slowness, verdict);
  if (std::ranges::none_of(verdict.links, &JudgedLink::slow)) return verdict;

  const auto backend = run.setup.find("backend");
  std::vector<Finding> fewest;
  for (const CardRouting& routing :
       possible_routings(fabric, backend != run.setup.end() && backend->second == "mpi")) {
    std::vector<Finding> findings = blame_slow_links({verdict, slowness, fabric, kinds, routing});
    if (fewest.empty() || extent(findings) < extent(fewest)) fewest = std::move(findings);
    if (extent(fewest) == Extent{1, 0}) break;
  }
  verdict.findings = one_for_each_accused(std::move(fewest));
  return verdict;
}

}  // namespace collsight
