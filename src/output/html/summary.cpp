#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/transformed.hpp"
#include "output/html/data.hpp"
#include "output/json/diagnosis.hpp"
#include "output/text/iterations.hpp"

namespace collsight::page {
namespace {

Json communicator_data(const CommunicatorSummary& comm, int stages) {
  return {{"name",
           comm.role == Role::unknown ? comm_label(comm.id, comm.name) : communicator_label(comm, stages)},
          {"size", comm.size},
          {"ops", comm.ops + comm.messages},
          {"budget", budget_json(comm.budget)}};
}

Json rank_data(const RankSummary& rank) {
  Json data = rank_json(rank);
  // Whole microseconds: these are most of a large job's page.
  data["lag_us"] = transformed(rank.lag_by_slice, [](Nanos slice) { return std::llround(to_us(slice)); });
  return data;
}

/// All-to-all among 1,024 ranks has a million links. This many take 2 MiB.
constexpr std::size_t kMostLinks = 20'000;

Json slowest_links_data(std::vector<LinkSummary> links) {
  const auto time_per_byte = [](const LinkSummary& link) {
    return to_us(link.busy) / static_cast<double>(std::max<Bytes>(link.bytes, 1));
  };
  std::ranges::stable_sort(links, std::greater<>(), time_per_byte);
  links.resize(std::min(links.size(), kMostLinks));
  return transformed(links, link_json);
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
            {"budget", diagnosis.budget ? budget_json(*diagnosis.budget) : Json()},
            {"communicators",
             transformed(diagnosis.communicators,
                         [&](const auto& comm) { return communicator_data(comm, diagnosis.stages); })},
            {"ranks", transformed(diagnosis.by_rank, rank_data)},
            {"waits", Json::array()},
            {"links", slowest_links_data(diagnosis.links)},
            {"all_links", diagnosis.links.size()}};
  for (const Finding& finding : diagnosis.findings) {
    if (finding.cause == Cause::late_rank) std::ranges::copy(finding.ranks, std::back_inserter(data["late"]));
  }
  for (const Wait& wait : diagnosis.waits)
    data["waits"].push_back({wait.waiter, wait.last, to_us(wait.time)});
  return data;
}

}  // namespace collsight::page
