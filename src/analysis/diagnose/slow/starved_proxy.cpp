#include <algorithm>

#include "analysis/diagnose/slow/slow.hpp"
#include "analysis/matching/run_queue.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

/// A thread with a CPU of its own wakes in well under this.
constexpr Nanos kSlowWake = std::chrono::milliseconds{1};
/// A proxy that waits for a CPU this much of the time is starved even if all the others are too.
constexpr double kStarvedShare = 0.25;
/// Below that, it must stand out from its peers, and collectives must have suffered.
constexpr double kLeastShare = 0.04;
constexpr int kLeastOverPeers = 5;
constexpr double kLeastLoss = 0.02;
/// The scheduler needs a few periods to move apart two busy threads that it put on one CPU.
constexpr Nanos kShortest = std::chrono::milliseconds{200};
constexpr std::size_t kFewestCollectives = 10;
constexpr std::size_t kFewestSlowed = 20;
constexpr std::size_t kPeersQuoted = 15;

/// Within a node, the GPUs move the data themselves.
std::vector<bool> needs_proxy(const Trace& trace) {
  std::vector<bool> needs(trace.ranks.size());
  for (const Communicator& comm : trace.communicators) {
    for (const Member& member : comm.members) {
      if (comm.nodes > 1 || !member.transfers.empty()) needs[trace.index_of(member.rank)] = true;
    }
  }
  return needs;
}

/// For each rank, how long its proxy took to begin each collective that it was free to begin.
std::vector<std::vector<Charge>> wake_latencies(const Trace& trace, const Matches& matches) {
  std::vector<std::vector<Charge>> latencies(trace.ranks.size());
  if (std::ranges::count(trace.ranks, Level::steps, &Rank::level) == 0) return latencies;
  std::map<const Member*, Nanos> free_since;
  for (const Match* match : matches.steady()) {
    for (std::size_t at = 0; at < match->ops.size(); ++at) {
      const Member& member = match->comm->members[at];
      const std::span<const Transfer> transfers = member.transfers_of(*match->ops[at]);
      if (transfers.empty()) continue;
      const Nanos posted = std::max(match->ops[at]->enqueued, free_since[&member]);
      for (const Transfer& transfer : transfers)
        free_since[&member] = std::max(free_since[&member], transfer.end);
      latencies[trace.index_of(member.rank)].push_back(
          {posted, std::max(Nanos{}, transfers.front().start - posted), false, matches.sample()});
    }
  }
  for (std::vector<Charge>& own : latencies) std::ranges::stable_sort(own, {}, &Charge::time);
  return latencies;
}

std::optional<Nanos> mean_during(std::span<const Charge> charges, const Episode& episode) {
  Nanos sum{};
  std::int64_t count = 0;
  for (const Charge& charge : charges) {
    if (charge.time < episode.since || charge.time > episode.until) continue;
    sum += charge.amount;
    ++count;
  }
  return count == 0 ? std::nullopt : std::optional(sum / count);
}

struct StarvedSpell {
  Episode episode;
  const Thread* thread = nullptr;  ///< Null where only wake-ups show it.
  Nanos usual_delay{};
};

std::optional<Episode> queue_episode(const Thread& thread, Nanos from, Nanos to) {
  std::vector<Charge> delays;
  Nanos until{};
  for (std::size_t at = 1; at < thread.samples.size(); ++at) {
    const Nanos begin = std::max(from, thread.samples[at - 1].time);
    const Nanos end = std::min(to, thread.samples[at].time);
    const Nanos delay = end > begin ? run_queue_delay(thread, begin, end) : Nanos{};
    if (share(delay, end - begin) >= kLeastShare) delays.push_back({begin, delay});
  }
  std::optional<Episode> episode = find_episode(delays);
  if (!episode) return std::nullopt;
  for (const ThreadSample& sample : thread.samples) {
    if (until < episode->until) until = sample.time;
  }
  episode->until = std::min(until, to);
  return episode;
}

std::optional<StarvedSpell> by_run_queue(const Trace& trace, const Matches& matches, const Rank& rank) {
  std::optional<StarvedSpell> worst;
  for (const Thread* thread : proxy_threads(rank)) {
    const std::optional<Episode> episode =
        queue_episode(*thread, matches.steady().front()->last_arrival, matches.steady().back()->end);
    if (episode && (!worst || episode->total > worst->episode.total)) worst = {*episode, thread};
  }
  if (!worst || worst->episode.until - worst->episode.since < kShortest) return std::nullopt;
  const Episode& episode = worst->episode;
  std::vector<Nanos> others;
  for (const Rank& other : trace.ranks) {
    Nanos most = kUnknownTime;
    for (const Thread* thread : proxy_threads(other))
      most = std::max(most, run_queue_delay(*thread, episode.since, episode.until));
    if (&other != &rank && known(most)) others.push_back(most);
  }
  worst->usual_delay = lower_median(others);
  const bool stands_out = !others.empty() && episode.total >= kLeastOverPeers * worst->usual_delay;
  return stands_out || share(episode.total, matches.steady_time()) >= kStarvedShare ? worst : std::nullopt;
}

std::optional<Nanos> cgroup_throttling(const Rank& rank) {
  std::vector<double> totals;
  for (const Reading& reading : rank.readings) {
    if (const auto total = to_number<double>(format::field(reading.fields, "throttled_us")))
      totals.push_back(*total);
  }
  return totals.size() > 1 && totals.back() > totals.front()
             ? std::optional(from_us(totals.back() - totals.front()))
             : std::nullopt;
}

void add_scheduler_evidence(const StarvedSpell& starved, StarvedProxy& proxy) {
  if (starved.thread == nullptr) return;
  const Episode& episode = starved.episode;
  const Nanos length = episode.until - episode.since;
  proxy.thread = starved.thread->id;
  proxy.waiting_share = share(episode.total, length);
  proxy.usual_waiting_share = share(starved.usual_delay, length);
  proxy.all_ranks_short = 2 * starved.usual_delay >= episode.total;
  for (const auto& [time, allowed] : starved.thread->allowed_cpus) {
    if (time < episode.since + length / 2) proxy.allowed_cpus = allowed;
  }
}

}  // namespace

std::vector<Finding> find_starved_proxies(const Trace& trace, const Matches& matches) {
  std::vector<Finding> findings;
  if (matches.steady().size() < kFewestCollectives) return findings;
  const bool takes_turns = processes_on_a_gpu(trace) > 1;
  const std::vector<bool> needed = needs_proxy(trace);
  const std::vector<std::vector<Charge>> wakes = wake_latencies(trace, matches);
  std::vector<std::vector<Charge>> slow_wakes = wakes;
  for (std::vector<Charge>& own : slow_wakes)
    std::erase_if(own, [](const Charge& wake) { return wake.amount < kSlowWake; });

  for (std::size_t at = 0; at < trace.ranks.size(); ++at) {
    const Rank& rank = trace.ranks[at];
    if (!needed[at]) continue;
    std::optional<StarvedSpell> starved = by_run_queue(trace, matches, rank);
    if (proxy_threads(rank).empty()) {
      if (const std::optional<Episode> episode = significant_episode(slow_wakes, at, matches.steady_time()))
        starved = {*episode};
    }
    if (!starved) continue;
    const Slowdown slowdown = measure_slowdown(matches, rank.rank, starved->episode);
    // Processes that take turns on a GPU vary too much in their times to show a small loss.
    const bool plain =
        starved->thread == nullptr || share(starved->episode.total, matches.steady_time()) >= kStarvedShare;
    const bool shown = slowdown.measured && slowdown.collectives >= kFewestSlowed && !takes_turns;
    if (!(plain || shown) || share(slowdown.lost, matches.steady_time()) < kLeastLoss) continue;

    Finding& finding = findings.emplace_back(finding_against(trace, Cause::starved_proxy, {rank.rank}));
    finding.since = starved->episode.since;
    finding.lost = slowdown.lost;
    auto& proxy = finding.detail.emplace<StarvedProxy>(StarvedProxy{matches.steady_time(), slowdown});
    proxy.cgroup_throttled = cgroup_throttling(rank);
    add_scheduler_evidence(*starved, proxy);
    std::vector<Nanos> others;
    for (const std::vector<Charge>& theirs : std::span(wakes).first(std::min(kPeersQuoted, wakes.size()))) {
      const std::optional<Nanos> mean = mean_during(theirs, starved->episode);
      if (&theirs != &wakes[at] && mean) others.push_back(*mean);
    }
    if (others.empty()) continue;
    proxy.wake = mean_during(wakes[at], starved->episode);
    proxy.usual_wake = lower_median(others);
  }
  return findings;
}

}  // namespace collsight
