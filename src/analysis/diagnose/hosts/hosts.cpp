#include "analysis/diagnose/hosts/hosts.hpp"

#include "analysis/diagnose/hosts/island.hpp"
#include "analysis/diagnose/hosts/survey.hpp"
#include "analysis/diagnose/log/log.hpp"
#include "base/lookup.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

constexpr std::size_t kFewestSets = 3;
constexpr std::size_t kMostSetsShown = 8;
/// A cluster has slowed if this share of its hosts have.
constexpr double kMostHosts = 0.75;

std::vector<std::string> host_names(const Scores& scores, const std::vector<std::size_t>& hosts) {
  return transformed(hosts, [&scores](std::size_t host) { return scores.hosts[host]; });
}

bool is_plainly_slow(const ScoredRun* run) { return run->slow && run->share < kPlainlySlow; }

/// The settings that all of `own` agree in, and that none of `others` has.
std::vector<std::string> settings_apart(const ScoredRuns& own, const ScoredRuns& others) {
  std::vector<std::string> names;
  const auto has_rows = [](const ScoredRun* run) { return run->share.has_value(); };
  const auto first = std::ranges::find_if(own, has_rows);
  if (first == own.end() || std::ranges::none_of(others, has_rows)) return names;
  for (const auto& setting : (*first)->run->setup) {
    const std::string& name = setting.first;
    const auto differs = [&](const ScoredRun* run) {
      return has_rows(run) && run->run->setting(name) != setting.second;
    };
    const auto agrees = [&](const ScoredRun* run) { return has_rows(run) && !differs(run); };
    const bool is_set = name.starts_with("NCCL_") || name == "library" || name == "network" ||
                        name == "cards" || name == "cuda_driver";
    if (is_set && !differs_in_each_run(name) && std::ranges::none_of(own, differs) &&
        std::ranges::none_of(others, agrees))
      names.push_back(name + ' ' + setting.second);
  }
  return names;
}

/// What the log of a failed run says of its cause.
std::vector<Finding> logged_cause(const Evidence& evidence, const BenchmarkRun& run) {
  const JobLog* log =
      first_where(evidence.jobs, [&run](const JobLog& each) { return each.file() == run.file; });
  std::vector<Finding> findings = log != nullptr ? judge_job_log(*log).findings : std::vector<Finding>();
  findings.resize(std::min<std::size_t>(findings.size(), 1));
  return findings;
}

Finding describe_bad_host(const Evidence& evidence, const Scores& scores, const BlamedHost& blamed,
                          const ScoredRuns& own, ScoredRuns others) {
  std::erase_if(others, [&own](const ScoredRun* run) { return run->day < own.front()->day; });
  BadHost bad{.hosts = host_names(scores, blamed.hosts),
              .own = tally_of(own),
              .others = tally_of(others),
              .hosts_in_each = own.front()->hosts.size(),
              .differences = settings_apart(own, others)};
  if (blamed.from != Day::min()) bad.since = blamed.from;
  Finding finding{.cause = Cause::bad_host,
                  .host = bad.hosts.size() == 1 ? bad.hosts.front() : "",
                  .suspect_hosts = bad.hosts};
  std::vector<std::pair<double, const ScoredRun*>> slow;
  for (const ScoredRun* run : own) {
    if (run->slow) slow.emplace_back(run->share.value_or(1), run);
    if (run->hosts.size() != bad.hosts_in_each) bad.hosts_in_each = 0;
    if (!run->failed || (!bad.failed_place.empty() && (!bad.failure.empty() || run->run->failure.empty())))
      continue;
    bad.failed_place = run->run->place;
    bad.failure = run->run->failure;
    finding.related = logged_cause(evidence, *run->run);
  }
  if (const auto [share, typical] = lower_median(slow); typical != nullptr) {
    bad.busbw_gbps = typical->busbw_gbps;
    bad.usual_gbps = typical->busbw_gbps / share;
    bad.slow_place = typical->run->place;
  }
  finding.detail = std::move(bad);
  return finding;
}

/// The slow runs that are left, of the last day of each set of hosts.
std::optional<Finding> find_odd_runs(const Scores& scores, const ScoredRuns& left,
                                     const std::vector<std::size_t>& island) {
  OddRuns odd{.island = host_names(scores, island)};
  const auto sets = latest_by_set(left);
  for (const auto& [hosts, runs] : sets) {
    odd.runs += runs.size();
    const auto slow = static_cast<std::size_t>(std::ranges::count_if(runs, is_plainly_slow));
    if (slow == 0) continue;
    const ScoredRun* worst =
        std::ranges::min(runs, {}, [](const ScoredRun* run) { return run->share.value_or(1); });
    odd.odd_runs += slow;
    odd.worst.push_back(
        {host_names(scores, hosts), slow, runs.size(), worst->share.value_or(1), worst->run->place});
  }
  if (odd.worst.empty()) return std::nullopt;
  odd.odd_sets = odd.worst.size();
  const bool of_paths = std::ranges::all_of(
      odd.worst, [](const OddSet& set) { return set.hosts.size() > 1 && set.odd_runs == set.runs; });
  std::ranges::sort(odd.worst, {}, &OddSet::share);
  odd.worst.resize(std::min(odd.odd_sets, kMostSetsShown));
  return Finding{.cause = of_paths || !island.empty() ? Cause::slow_link : Cause::unstable,
                 .detail = std::move(odd)};
}

/// The days since a host's runs have all been slow, if they were not before.
std::optional<SpeedChange> last_fall(const ScoredRuns& runs) {
  const auto good =
      std::find_if(runs.rbegin(), runs.rend(), [](const ScoredRun* run) { return run->share && !run->slow; });
  std::array<std::vector<double>, 2> shares;
  std::optional<Day> since;
  for (const ScoredRun* run : good != runs.rend() ? runs : ScoredRuns()) {
    const bool is_later = run->day > (*good)->day;
    if (!run->share) continue;
    shares.at(is_later ? 1 : 0).push_back(*run->share);
    if (is_later && !since) since = run->day;
  }
  if (!since) return std::nullopt;
  return SpeedChange{*since, median(shares[1]) / median(shares[0])};
}

std::optional<Finding> find_cluster_slowdown(const Scores& scores) {
  if (scores.days < kFewestDays) return std::nullopt;
  // One kind of run may slow while the others do not.
  std::map<std::size_t, std::map<std::size_t, ScoredRuns>> by_kind;
  for (const ScoredRun& run : scores.runs) {
    for (const std::size_t host : run.hosts) by_kind[run.kind][host].push_back(&run);
  }
  for (const auto& [kind, by_host] : by_kind) {
    std::vector<SpeedChange> falls;
    for (const auto& [host, runs] : by_host) {
      if (const std::optional<SpeedChange> fall = last_fall(runs)) falls.push_back(*fall);
    }
    if (static_cast<double>(falls.size()) < kMostHosts * static_cast<double>(by_host.size())) continue;
    const SpeedChange change{lower_median(transformed(falls, &SpeedChange::since)),
                             lower_median(transformed(falls, &SpeedChange::ratio))};
    std::array<ScoredRuns, 2> sides;
    for (const ScoredRun& run : scores.runs) sides.at(run.day < change.since ? 0 : 1).push_back(&run);
    return Finding{
        .cause = Cause::slowdown,
        .detail = ClusterSlowdown{change, falls.size(), by_host.size(), settings_apart(sides[1], sides[0])}};
  }
  return std::nullopt;
}

/// Where most hosts are slow with every partner, the few quick pairs may only share a switch.
bool are_too_many(const Scores& scores, std::span<const BlamedHost> blamed) {
  const auto is_slow_alone = [](const ScoredRun& run) {
    return run.failed || (run.slow && run.hosts.size() == 1);
  };
  return 2 * blamed.size() > scores.hosts.size() && std::ranges::none_of(scores.runs, is_slow_alone);
}

/// Those of whose hosts each has since had enough days with good runs only.
RunSet past_runs(const Scores& scores) {
  std::vector<std::map<Day, bool>> bad_days(scores.hosts.size());
  for (const ScoredRun& run : scores.runs) {
    for (const std::size_t host : run.hosts) bad_days[host][run.day] |= run.failed || is_plainly_slow(&run);
  }
  // The days that show a host to be well are its present.
  const std::vector<Day> present_from = transformed(bad_days, [](const std::map<Day, bool>& days) {
    const bool is_well = days.size() > kDaysToRecover && last_day_of_fault(days) != Day::max();
    return is_well ? std::prev(days.end(), kDaysToRecover)->first : Day::min();
  });
  RunSet past;
  for (const ScoredRun& run : scores.runs) {
    const auto has_recovered = [&](std::size_t host) { return run.day < present_from[host]; };
    if (run.is_forgiven || std::ranges::all_of(run.hosts, has_recovered)) past.insert(run.run);
  }
  return past;
}

/// What keeps the hosts that were not blamed from being called sound.
void note_doubts(const HostSurvey& survey, const ScoredRuns& left, HostVerdict& verdict) {
  Note alone{NoteCode::hosts_without_peers};
  for (const SurveyedHost& host : survey.hosts) {
    if (!host.share && !host.is_bad && host.tally.failed == 0 && host.tally.sets > 0)
      alone.names.push_back(host.name);
  }
  if (!alone.names.empty()) verdict.notes.push_back(std::move(alone));
  if (!verdict.findings.empty()) return;
  Note slow{.code = NoteCode::slightly_slow_runs, .share = 1};
  for (const auto& [hosts, runs] : latest_by_set(left)) {
    for (const ScoredRun* run : runs) {
      slow.count += run->slow ? 1 : 0;
      if (!run->slow || run->share >= slow.share) continue;
      slow.share = run->share.value_or(1);
      slow.subject = run->run->place;
    }
  }
  if (slow.count > 0) verdict.notes.push_back(std::move(slow));
}

}  // namespace

HostVerdict judge_hosts(const Evidence& evidence) {
  const Scores scores = score_runs(evidence);
  std::set<std::vector<std::size_t>> sets;
  for (const ScoredRun& run : scores.runs) sets.insert(run.hosts);
  const bool compares_hosts = sets.size() >= kFewestSets && scores.hosts.size() >= kFewestSets;
  const bool has_peers =
      std::ranges::any_of(scores.runs, [](const ScoredRun& run) { return run.share || run.failed; });
  if (!has_peers || (!compares_hosts && scores.days < kFewestDays)) return {};

  const std::optional<Finding> slowdown = find_cluster_slowdown(scores);
  const Island island = find_island(scores);
  Scores open = scores;
  std::erase_if(open.runs, [&](const ScoredRun& run) {
    return run.slow && (island.is_crossed_by(run) ||
                        (slowdown && run.day >= std::get<ClusterSlowdown>(slowdown->detail).change.since));
  });
  std::vector<BlamedHost> blamed = sets.size() > 1 ? cover_bad_runs(open) : std::vector<BlamedHost>();
  if (are_too_many(scores, blamed)) blamed.clear();
  HostVerdict verdict;
  std::vector<const BlamedHost*> culprits;
  std::map<const BlamedHost*, ScoredRuns> by_culprit;
  for (const ScoredRun& run : scores.runs) {
    culprits.push_back(first_where(blamed, [&run](const BlamedHost& each) { return each.has(run); }));
    by_culprit[culprits.back()].push_back(&run);
    if (culprits.back() != nullptr && (run.slow || run.failed)) verdict.explained.insert(run.run);
  }
  verdict.survey = survey_hosts(scores, blamed, culprits);
  const ScoredRuns& left = by_culprit[nullptr];
  for (const BlamedHost& each : blamed) {
    if (each.until == Day::max())
      verdict.findings.push_back(describe_bad_host(evidence, scores, each, by_culprit.at(&each), left));
  }
  verdict.past = past_runs(scores);
  ScoredRuns current = left;
  std::erase_if(current, [&verdict](const ScoredRun* run) { return verdict.past.contains(run->run); });
  if (const std::optional<Finding> rest =
          slowdown || !compares_hosts ? slowdown : find_odd_runs(scores, current, island.hosts))
    verdict.findings.push_back(*rest);
  note_doubts(*verdict.survey, current, verdict);
  return verdict;
}

}  // namespace collsight
