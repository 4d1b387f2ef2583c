#include <fmt/core.h>

#include <algorithm>

#include "output/html/data.hpp"

namespace collsight::page {
namespace {

Json budget_data(const Budget& budget) {
  return {{"total", to_us(budget.total)},        {"waiting", to_us(budget.waiting)},
          {"launch", us_or_null(budget.launch)}, {"gpu", us_or_null(budget.gpu)},
          {"proxy", us_or_null(budget.proxy)},   {"wire", us_or_null(budget.wire)},
          {"remainder", to_us(budget.remainder)}};
}

Json communicator_data(const CommunicatorSummary& comm) {
  return {{"name", comm_label(comm.id, comm.name)},
          {"size", comm.size},
          {"ops", comm.ops},
          {"budget", budget_data(comm.budget)}};
}

Json rank_data(const RankSummary& rank) {
  // Whole microseconds: these are most of a large job's page.
  Json lag = Json::array();
  for (const Nanos slice : rank.lag_by_slice)
    lag.push_back(std::chrono::round<std::chrono::microseconds>(slice).count());
  return {{"rank", rank.rank},
          {"host", or_null(rank.host)},
          {"gpu", or_null(rank.gpu)},
          {"in_collectives", to_us(rank.in_collectives)},
          {"waited", to_us(rank.waited)},
          {"kept_waiting", to_us(rank.kept_waiting)},
          {"last_arrivals", rank.last_arrivals},
          {"exposed", us_or_null(rank.exposed)},
          {"lag", std::move(lag)}};
}

/// All-to-all among 1,024 ranks has a million links. This many take 2 MiB.
constexpr std::size_t kMostLinks = 20'000;

Json slowest_links_data(std::vector<LinkSummary> links) {
  const auto time_per_byte = [](const LinkSummary& link) {
    return to_us(link.busy) / static_cast<double>(std::max<Bytes>(link.bytes, 1));
  };
  std::ranges::stable_sort(links, std::greater<>(), time_per_byte);
  links.resize(std::min(links.size(), kMostLinks));
  Json data = Json::array();
  for (const LinkSummary& link : links) {
    data.push_back({{"sender", link.sender},
                    {"receiver", link.receiver},
                    {"bytes", link.bytes},
                    {"busy", to_us(link.busy)},
                    {"median_step", to_us(link.median_step)}});
  }
  return data;
}

}  // namespace

std::string comm_label(std::uint64_t id, const std::string& name) {
  return name.empty() ? show_comm(id) : fmt::format("{} (…{:04x})", name, id & 0xffffU);
}

std::vector<int> culprits_of(const Diagnosis& diagnosis) {
  std::vector<int> ranks;
  for (const Finding& finding : diagnosis.findings) {
    for (const int rank : finding.ranks) {
      if (std::ranges::find(ranks, rank) == ranks.end()) ranks.push_back(rank);
    }
  }
  return ranks;
}

Json summary_json(const Diagnosis& diagnosis) {
  int world = diagnosis.ranks;
  for (const RankSummary& rank : diagnosis.by_rank) world = std::max(world, rank.rank + 1);
  for (const int rank : diagnosis.missing_ranks) world = std::max(world, rank + 1);

  // The page advises on levels, which only a recording has.
  Json data{{"level", diagnosis.level && !diagnosis.imported ? Json(name(*diagnosis.level)) : Json()},
            {"world", world},
            {"duration", to_us(diagnosis.duration)},
            {"culprits", culprits_of(diagnosis)},
            {"late", Json::array()},
            {"budget", diagnosis.budget ? budget_data(*diagnosis.budget) : Json()},
            {"communicators", Json::array()},
            {"ranks", Json::array()},
            {"waits", Json::array()},
            {"links", slowest_links_data(diagnosis.links)},
            {"all_links", diagnosis.links.size()}};
  for (const Finding& finding : diagnosis.findings) {
    if (finding.cause == Cause::late_rank && finding.rank()) data["late"].push_back(finding.ranks.front());
  }
  for (const CommunicatorSummary& comm : diagnosis.communicators) {
    data["communicators"].push_back(communicator_data(comm));
  }
  for (const RankSummary& rank : diagnosis.by_rank) data["ranks"].push_back(rank_data(rank));
  for (const Wait& wait : diagnosis.waits)
    data["waits"].push_back({wait.waiter, wait.last, to_us(wait.time)});
  return data;
}

}  // namespace collsight::page
