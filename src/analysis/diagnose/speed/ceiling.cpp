#include "analysis/diagnose/speed/ceiling.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace collsight {
namespace {

using Speeds = std::span<const PublishedSpeed>;

// The share of a link's rate that a ring reaches: 360 of 450 GB/s on an H100, 20 of 32 on PCIe 4.0, and 48 of
// 50 on InfiniBand.
constexpr double kOfNvlink = 0.75;
constexpr double kOfPcie = 0.63;
constexpr double kOfCard = 0.92;
/// Two ports may share one card's slot.
constexpr double kLeastOfCards = 0.6;
/// A card of 100 Gb/s, the least that hosts with NVLink are usually built with.
constexpr double kSlowestCardGbps = 11;
/// Through the CPUs, healthy hosts reach as little as this share of their PCIe links.
constexpr double kLeastOfPcie = 0.05;

/// What a collective reaches, as a share of a ring's all-reduce.
struct Shares {
  double usual = 1;
  double least = 1;
};

bool runs_on_rings(Collective collective) { return collective <= Collective::all_reduce; }

/// Where GPUs are joined each to each, a send has one link in seven.
Shares shares_within_host(Collective collective) {
  return runs_on_rings(collective)              ? Shares{0.9, 0.7}
         : collective == Collective::all_to_all ? Shares{0.8, 0.25}
                                                : Shares{0.8, 0.1};
}

/// A ring uses all of a host's cards. In the others each GPU has one, but what stays on its host counts too.
Shares shares_between_hosts(const Wiring& wiring, Collective collective) {
  const double gpus = wiring.gpus_per_host;
  if (runs_on_rings(collective)) return {1, collective == Collective::all_reduce ? 1 : 0.7};
  if (collective != Collective::all_to_all) return {0.6 / gpus, 0.25 / gpus};
  const double share = (wiring.hosts * gpus - 1) / ((wiring.hosts - 1) * gpus) / gpus;
  return {0.85 * share, 0.5 * share};
}

Ceiling times_shares(Ceiling ceiling, Shares shares) {
  ceiling.usual_gbps *= shares.usual;
  ceiling.least_gbps = std::min(ceiling.usual_gbps, ceiling.least_gbps * shares.least);
  return ceiling;
}

Ceiling ceiling_in(const PublishedSpeed& row) {
  return {row.busbw_gbps, row.least_gbps, SpeedBasis::published, row.source};
}

/// The site's before the shipped; then the one with the most GPUs up to the host's, and the nearest
/// collective.
const PublishedSpeed* best_row(Speeds rows, int gpus, Collective collective, const auto& fits) {
  const PublishedSpeed* best = nullptr;
  const auto merit = [&](const PublishedSpeed& row) {
    // All-reduce alone gains by NVLS, so all-gather stands better for the others.
    return std::tuple(row.is_sites, row.gpus_per_host <= gpus, -std::abs(row.gpus_per_host - gpus),
                      row.collective == collective, row.collective == Collective::all_gather,
                      row.network != kAnyNetwork);
  };
  for (const PublishedSpeed& row : rows) {
    const bool stands_for_it =
        row.collective == collective || row.collective == Collective::all_reduce ||
        (row.collective == Collective::all_gather && collective != Collective::all_reduce);
    if (stands_for_it && fits(row) && (best == nullptr || merit(row) > merit(*best))) best = &row;
  }
  return best;
}

double pcie_gbps(const PcieLink& link) {
  // A lane of the third generation carries 0.985 GB/s, and each later one twice the last.
  return 0.985 * std::exp2(link.most_generation - 3) * link.most_lanes;
}

std::optional<Ceiling> by_own_links(const RankHardware& hardware) {
  if (const double all = kOfNvlink * hardware.nvlink_gbps; all > 0 && hardware.nvswitch)
    return Ceiling{all, 0.9 * all, SpeedBasis::nvlink};
  if (hardware.nvlinks > 0 || hardware.nvlinks_unknown || !hardware.pcie || hardware.pcie->most_lanes == 0)
    return std::nullopt;
  const double rate = pcie_gbps(*hardware.pcie);
  return Ceiling{kOfPcie * rate, kLeastOfPcie * rate, SpeedBasis::pcie};
}

std::optional<Ceiling> within_host(const Wiring& wiring, Collective collective, Speeds rows) {
  const int gpus = wiring.gpus_per_host;
  const PublishedSpeed* row = best_row(rows, gpus, collective, [gpus](const PublishedSpeed& each) {
    return each.network == kOneHost &&
           (each.is_sites ? each.gpus_per_host == gpus : each.gpus_per_host <= gpus);
  });
  std::optional<Ceiling> ceiling = row != nullptr ? std::optional(ceiling_in(*row)) : std::nullopt;
  if (ceiling && row->collective != collective)
    ceiling = times_shares(*ceiling, shares_within_host(collective));
  std::optional<Ceiling> own = wiring.hardware ? by_own_links(*wiring.hardware) : std::nullopt;
  if (!own || (row != nullptr && row->is_sites)) return ceiling;
  if (collective != Collective::all_reduce) own = times_shares(*own, shares_within_host(collective));
  // The published figure has what NVLS adds. Links that are all down must not pass for a host without any.
  if (!ceiling || (own->basis == SpeedBasis::pcie && ceiling->least_gbps < own->usual_gbps)) return own;
  ceiling->least_gbps = std::min(ceiling->usual_gbps, std::max(ceiling->least_gbps, own->least_gbps));
  return ceiling;
}

/// What a host's cards allow a ring.
std::optional<Ceiling> by_cards(const Wiring& wiring, const PublishedSpeed* row) {
  const int cards = std::min(wiring.cards, wiring.gpus_per_host);
  const double part =
      row != nullptr ? std::min(1.0, static_cast<double>(wiring.gpus_per_host) / row->gpus_per_host) : 0;
  if (wiring.card_gbps > 0 && cards > 0 && (row == nullptr || !row->is_sites)) {
    const double all = kOfCard * wiring.card_gbps * cards;
    // A GPU may have two slow ports in place of one fast one.
    const double with_more =
        row != nullptr ? std::min(kOfCard * wiring.card_gbps * wiring.most_cards, part * row->busbw_gbps) : 0;
    return Ceiling{std::max(all, with_more), kLeastOfCards * all, SpeedBasis::cards};
  }
  if (row == nullptr) return std::nullopt;
  Ceiling ceiling = times_shares(ceiling_in(*row), {part, row->is_sites ? part : 1});
  if (row->is_sites) return ceiling;
  if (part < 1) ceiling.least_gbps = std::min(ceiling.least_gbps, kSlowestCardGbps);
  if (cards == 0) return ceiling;
  // The row is for a card beside each GPU. A host may have those of the generation before.
  const double card = std::max(row->busbw_gbps / row->gpus_per_host, kSlowestCardGbps);
  ceiling.usual_gbps = std::min(ceiling.usual_gbps, card * cards);
  ceiling.least_gbps =
      std::min(ceiling.usual_gbps, kLeastOfCards * cards * std::max(card / 2, kSlowestCardGbps));
  return ceiling;
}

/// Where the cards' rate is unknown: one of 100 Gb/s; and in hosts of the time when that was usual, one or
/// two ports of 25 Gb/s.
std::vector<double> rare_builds(const Wiring& wiring, Collective collective, const PublishedSpeed& row) {
  constexpr double kRateOf100 = 12.5;
  constexpr double kRateOf25 = 3.125;
  std::vector<double> rates;
  if (wiring.card_gbps > 0) return rates;
  if (wiring.cards == 0 && row.least_gbps <= 2 * kRateOf100) rates.push_back(kRateOf100);
  for (const int ports : {1, 2}) {
    if (row.least_gbps <= kSlowestCardGbps && (wiring.cards == 0 || wiring.cards == ports))
      rates.push_back(ports * kRateOf25);
  }
  for (double& rate : rates) rate *= shares_between_hosts(wiring, collective).usual;
  return rates;
}

std::optional<Ceiling> between_hosts(const Wiring& wiring, Collective collective, Speeds rows) {
  const std::string network = lowered(wiring.network);
  const auto row_for = [&](const auto& fits) {
    return best_row(rows, wiring.gpus_per_host, collective, fits);
  };
  const PublishedSpeed* by_nvlink =
      row_for([](const PublishedSpeed& each) { return each.network == "mnnvl"; });
  const std::optional<Ceiling> inside = within_host(wiring, collective, rows);
  std::optional<Ceiling> rack = by_nvlink != nullptr ? std::optional(ceiling_in(*by_nvlink)) : std::nullopt;
  if (rack && by_nvlink->collective != collective) rack = times_shares(*rack, shares_within_host(collective));
  if (network == "mnnvl") return rack ? rack : inside;

  const PublishedSpeed* row = row_for([&network](const PublishedSpeed& each) {
    // A site knows its network, where the log does not name it.
    const bool may_be_it =
        each.is_sites && network.empty() && each.network != kOneHost && each.network != "socket";
    return may_be_it || each.network == kAnyNetwork || network.find(each.network) != network.npos;
  });
  std::optional<Ceiling> ceiling = by_cards(wiring, row);
  if (!ceiling) return std::nullopt;
  if (row == nullptr || ceiling->basis == SpeedBasis::cards || row->collective != collective)
    ceiling = times_shares(*ceiling, shares_between_hosts(wiring, collective));
  if (row != nullptr && row->is_sites) return ceiling;
  ceiling->least_gbps /= wiring.groups;
  if (rack && network.empty())
    return Ceiling{rack->usual_gbps, ceiling->least_gbps, rack->basis, rack->source,
                   row != nullptr ? rare_builds(wiring, collective, *row) : std::vector<double>()};
  // A host's own links may be the narrower, and on PCIe they are what the cards are reached through.
  if (inside && (wiring.gpus_per_host > 1 || row == nullptr)) {
    const double least = std::min(ceiling->least_gbps, inside->least_gbps);
    if (inside->usual_gbps < ceiling->usual_gbps) ceiling = inside;
    ceiling->least_gbps = least;
  } else if (row == nullptr) {
    ceiling->least_gbps = std::min(ceiling->least_gbps, kLeastOfPcie * ceiling->usual_gbps);
  }
  if (row != nullptr) ceiling->rare_builds_gbps = rare_builds(wiring, collective, *row);
  return ceiling;
}

}  // namespace

bool Ceiling::fills_a_rare_build(double busbw_gbps) const {
  // Ethernet's and RoCE's headers and pauses take up to a fifth.
  constexpr double kLeastOfFullCard = 0.8;
  return std::ranges::any_of(rare_builds_gbps, [busbw_gbps](double rate) {
    return busbw_gbps >= kLeastOfFullCard * rate && busbw_gbps <= rate;
  });
}

std::variant<Ceiling, SpeedStanding> ceiling_of(const Wiring& wiring, Collective collective, Speeds rows) {
  if (!runs_on_rings(collective) && collective != Collective::all_to_all &&
      collective != Collective::send_recv)
    return SpeedStanding::other_collective;
  if (rows.empty() && !wiring.hardware && wiring.card_gbps == 0) return SpeedStanding::unknown_gpu;
  if (wiring.hosts == 0) return SpeedStanding::unknown_placement;
  const std::optional<Ceiling> ceiling =
      wiring.hosts == 1 ? within_host(wiring, collective, rows) : between_hosts(wiring, collective, rows);
  if (ceiling) return *ceiling;
  return wiring.hosts == 1 ? SpeedStanding::unknown_gpu : SpeedStanding::unknown_network;
}

}  // namespace collsight
