#include "workflows/jobs/job_list.hpp"

#include <algorithm>

#include "model/suspect_hosts.hpp"

namespace collsight::jobs {
namespace {

/// A log may give a host's short name, where the recording has its full one.
std::string as_recorded(const std::string& host, const Figures& figures) {
  if (std::ranges::binary_search(figures.hosts, host)) return host;
  const auto same =
      std::ranges::find_if(figures.hosts, [&](const std::string& each) { return is_same_host(each, host); });
  return same != figures.hosts.end() ? *same : host;
}

}  // namespace

std::optional<Nanos> Figures::lost() const {
  std::optional<Nanos> sum;
  if (verdict == Verdict::healthy) sum = Nanos{};
  for (const Finding& finding : findings) {
    if (finding.lost) sum = std::min(duration, sum.value_or(Nanos{}) + *finding.lost);
  }
  return sum;
}

Figures figures_of(const Diagnosis& diagnosis, bool running) {
  Figures figures{.verdict = diagnosis.verdict,
                  .findings = diagnosis.findings,
                  .running = running,
                  .ranks = diagnosis.ranks,
                  .missing_ranks = diagnosis.missing_ranks.size(),
                  .collectives = diagnosis.ops,
                  .dropped = diagnosis.dropped,
                  .began_unix_ns = diagnosis.unix_ns(Nanos{}),
                  .duration = diagnosis.duration,
                  .budget = diagnosis.budget};
  if (const std::optional<Iterations>& seen = diagnosis.iterations)
    figures.iterations = {seen->earlier + seen->loop.count(), seen->median, seen->loop.times.back(),
                          seen->balanced, seen->breakdown};
  std::set<std::string> hosts;
  for (const RankSummary& rank : diagnosis.by_rank) {
    if (!rank.host.empty()) hosts.insert(rank.host);
    if (diagnosis.budget) figures.waits.push_back({rank.rank, rank.host, rank.kept_waiting});
  }
  figures.hosts.assign(hosts.begin(), hosts.end());
  return figures;
}

bool JobList::has_finding() const {
  return std::ranges::any_of(runs, [](const ListedRun& run) { return !run.figures.findings.empty(); });
}

std::span<const HostRecord> JobList::repeat_suspects() const {
  return {hosts.begin(),
          std::ranges::find_if(hosts, [](const HostRecord& host) { return host.blamed_by.size() < 2; })};
}

std::vector<HostRecord> blamed_hosts(std::span<const ListedRun> runs) {
  struct Tally {
    HostRecord record;
    std::set<std::size_t> blaming;
    std::set<std::size_t> present;
  };
  std::map<std::string, Tally> tallies;
  for (const ListedRun& run : runs) {
    for (const Finding& finding : run.figures.findings) {
      for (const std::string& host : suspect_hosts_of({&finding, 1})) {
        Tally& tally = tallies[as_recorded(host, run.figures)];
        tally.record.causes.insert(finding.cause);
        tally.present.insert(run.job);
        if (tally.blaming.insert(run.job).second) tally.record.blamed_by.push_back(run.name);
      }
    }
  }
  for (const ListedRun& run : runs) {
    for (const std::string& host : run.figures.hosts) {
      if (const auto tally = tallies.find(host); tally != tallies.end())
        tally->second.present.insert(run.job);
    }
  }
  std::vector<HostRecord> hosts;
  for (auto& [host, tally] : tallies) {
    tally.record.host = host;
    tally.record.jobs = tally.present.size();
    hosts.push_back(std::move(tally.record));
  }
  std::ranges::stable_sort(
      hosts, {}, [](const HostRecord& each) { return std::pair(-std::ssize(each.blamed_by), each.jobs); });
  return hosts;
}

}  // namespace collsight::jobs
