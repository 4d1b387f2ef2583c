// The evidence in a finding against a late rank.
#include <algorithm>
#include <ranges>
#include <set>

#include "analysis/diagnose/slow/slow.hpp"
#include "analysis/matching/checkpoints.hpp"
#include "analysis/matching/spans.hpp"
#include "base/stats/summary.hpp"

namespace collsight {
namespace {

bool during(const Episode& episode, Nanos time) { return time >= episode.since && time <= episode.until; }

std::string throttle_reasons(const Rank& rank, const Episode& episode) {
  std::string reasons;
  for (const Reading& reading : rank.readings) {
    const std::string_view now = format::field(reading.fields, "throttle");
    if (format::field(reading.fields, "kind") != "gpu" || reading.time > episode.until) continue;
    const bool throttled = !now.empty() && now != "none" && now.find("idle") == std::string_view::npos;
    if (throttled || !during(episode, reading.time)) reasons = throttled ? now : "";
  }
  return reasons;
}

/// Tells a rank whose kernels ran longer from one whose GPU stood idle.
void add_compute_times(const JobModel& model, std::size_t index, const Episode& episode, Nanos lost,
                       LateRank& late) {
  const Rank& rank = model.trace.ranks[index];
  constexpr std::size_t kEnoughPeers = 15;
  std::vector<Nanos> others;
  for (const std::size_t peer : model.layout.ranks_of(model.layout.stage[index])) {
    const Rank& other = model.trace.ranks[peer];
    if (&other == &rank || others.size() == kEnoughPeers) continue;
    others.push_back(compute_spans(model.trace, other).within(episode.since, episode.until));
  }
  const Nanos own = compute_spans(model.trace, rank).within(episode.since, episode.until);
  const Nanos usual = lower_median(others);
  if (own == Nanos{} || usual == Nanos{}) return;
  late.compute = own;
  late.usual_compute = usual;
  late.slow_kernels = 2 * (own - usual) >= std::min(episode.total, lost);
}

/// The ranks that waited for the culprit, and then kept others waiting in a group that it is not in.
std::vector<int> victims_of(const JobModel& model, const ExcessWork& excess, std::size_t culprit,
                            const Episode& episode, Nanos lost) {
  constexpr int kLeastVictimPart = 4;
  const JobGraph& graph = model.graph;
  std::set<const Communicator*> own;
  std::set<int> neighbours;
  for (const RankLaunch& launch : graph.launches(culprit)) {
    const Communicator* comm = graph.meetings()[launch.meeting].comm;
    if (!own.insert(comm).second) continue;
    for (const Member& member : comm->members) neighbours.insert(member.rank);
  }
  std::map<int, Nanos> late;
  for (const Meeting& meeting : graph.meetings()) {
    if (meeting.size < 2 || own.contains(meeting.comm) || !during(episode, meeting.arrival)) continue;
    LaunchPlace last = graph.member(meeting, 0);
    Nanos first = meeting.arrival;
    for (std::size_t at = 0; at < meeting.size; ++at) {
      const LaunchPlace place = graph.member(meeting, at);
      first = std::min(first, graph[place].start);
      if (graph[place].start == meeting.arrival) last = place;
    }
    const Nanos own_fault = graph.work(last) - model.work.peers_of(last).seen.low;
    if (const Nanos passed_on = meeting.arrival - first - own_fault; passed_on >= excess.least_lag)
      late[model.trace.ranks[last.rank].rank] += passed_on;
  }
  std::vector<int> victims;
  for (const auto& [rank, time] : late) {
    if (neighbours.contains(rank) && kLeastVictimPart * time >= lost) victims.push_back(rank);
  }
  return victims;
}

/// What a rank wrote in its delays, if checkpoints make up most of them. Where its peers write as much, it is
/// late through its storage or for another reason.
std::optional<Bytes> written_alone(const JobModel& model, std::span<const Charge> charges, std::size_t rank,
                                   const Episode& episode) {
  constexpr int kLeastOverPeers = 4;
  Bytes bytes = 0;
  Nanos saving{};
  for (const Charge& charge : charges) {
    if (charge.amount < format::kWritesPeriod || !during(episode, charge.time)) continue;
    const Bytes written = checkpoint_within(model.trace.ranks[rank], charge.time, charge.end());
    if (written == 0) continue;
    bytes += written;
    saving += charge.weight();
  }
  if (2 * saving <= episode.total) return std::nullopt;
  std::vector<Bytes> of_peers;
  for (const std::size_t peer : model.layout.ranks_of(model.layout.stage[rank])) {
    // They may have finished long before its delay began.
    if (peer != rank) of_peers.push_back(bytes_written(model.trace.ranks[peer], Nanos{}, episode.until));
  }
  return bytes / kLeastOverPeers >= lower_median(of_peers) ? std::optional(bytes) : std::nullopt;
}

Finding late_rank_finding(const JobModel& model, std::size_t rank, const Episode& episode, Nanos lost) {
  const Trace& trace = model.trace;
  const Rank& culprit = trace.ranks[rank];
  Finding finding = finding_against(trace, Cause::late_rank, {culprit.rank});
  finding.since = episode.since;
  finding.lost = lost;
  LateRank late{.run_time = model.run_time(),
                .late = episode.count,
                .typical_lag = episode.typical,
                .throttled = throttle_reasons(culprit, episode),
                .has_gpu = culprit.library != "mpi"};
  if (model.layout.stages > 1) late.stage = {model.layout.stage[rank] + 1, model.layout.stages};
  if (model.loop && model.loop->at(episode.since) < model.loop->count())
    late.iteration = model.loop->at(episode.since);
  add_compute_times(model, rank, episode, lost, late);
  finding.detail = std::move(late);
  return finding;
}

}  // namespace

Finding late_in_calls(const JobModel& model, const ExcessWork& excess, std::size_t rank,
                      const Episode& episode, Nanos lost) {
  Finding finding = late_rank_finding(model, rank, episode, lost);
  const std::span<const RankLaunch> launches = model.graph.launches(rank);
  std::map<std::uint64_t, Nanos> by_comm;
  for (const Charge& charge : excess.charges[rank])
    by_comm[model.graph.meetings()[launches[charge.launch].meeting].comm->id] += charge.amount;
  finding.comm = std::ranges::max_element(by_comm, {}, [](const auto& each) { return each.second; })->first;
  LateRank& late = std::get<LateRank>(finding.detail);
  late.collectives = static_cast<std::size_t>(std::ranges::count_if(
      launches, [&episode](const RankLaunch& launch) { return launch.start >= episode.since; }));
  late.victims = victims_of(model, excess, rank, episode, lost);
  late.written_bytes = written_alone(model, excess.charges[rank], rank, episode);
  if (late.written_bytes) finding.suspect_hosts.clear();
  return finding;
}

Finding late_in_iterations(const JobModel& model, std::size_t rank, IterationRange range, Nanos extra,
                           Nanos lost, LateSign sign) {
  const auto count = static_cast<std::size_t>(range.size());
  const Episode episode{model.loop->bounds[range.first], model.loop->bounds[range.end], extra * range.size(),
                        extra, count};
  Finding finding = late_rank_finding(model, rank, episode, lost);
  LateRank& late = std::get<LateRank>(finding.detail);
  late.collectives = count;
  late.sign = sign;
  late.measured = sign == LateSign::own_past;
  return finding;
}

std::vector<Finding> join_late_ranks(const Trace& trace, std::vector<Finding> findings) {
  constexpr std::size_t kFewestJoined = 4;
  constexpr int kAlike = 3;
  std::ranges::stable_sort(findings, std::greater{}, &Finding::lost);
  const auto first = std::ranges::find(findings, Cause::late_rank, &Finding::cause);
  if (first == findings.end()) return findings;
  const Finding& worst = *first;
  const auto is_alike = [&](const Finding& each) {
    return each.cause == Cause::late_rank && kAlike * each.lost.value_or(Nanos{}) >= worst.lost;
  };
  std::vector<int> ranks;
  Nanos lost{};
  for (const Finding& each : findings | std::views::filter(is_alike)) {
    ranks.push_back(each.ranks.front());
    lost += each.lost.value_or(Nanos{});
  }
  if (ranks.size() < kFewestJoined) return findings;
  Finding all = finding_against(trace, Cause::late_rank, ranks);
  if (std::ranges::count(all.suspect_hosts, worst.host) == std::ssize(ranks)) all.host = worst.host;
  all.since = worst.since;
  all.lost = lost;
  LateRank& late = all.detail.emplace<LateRank>(std::get<LateRank>(worst.detail));
  late.stage.reset();
  if (late.written_bytes) all.suspect_hosts.clear();
  std::erase_if(late.victims, [&all](int rank) { return std::ranges::binary_search(all.ranks, rank); });
  std::erase_if(findings, [&all](const Finding& each) {
    return each.cause == Cause::late_rank && std::ranges::binary_search(all.ranks, each.ranks.front());
  });
  findings.push_back(std::move(all));
  return findings;
}

}  // namespace collsight
