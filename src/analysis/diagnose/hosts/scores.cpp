#include "analysis/diagnose/hosts/scores.hpp"

#include <algorithm>
#include <cmath>

#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

/// Smaller sizes show the CPUs' latency, and not the links.
constexpr Bytes kSmallestScored = Bytes{1} << 20U;
constexpr std::size_t kSizesScored = 3;
constexpr std::size_t kFewestAlike = 3;
/// Sound hosts differ by a few percent. Where the runs above this bound scatter, more is asked.
constexpr double kSlightlySlow = 0.9;
constexpr double kScatters = 2;
/// Ranks on CPUs or on one GPU take turns, which halves a sound run's speed.
constexpr double kSlowWhenTakingTurns = 0.4;

constexpr auto kOfTheMachine = std::to_array<const char*>({"backend", "share_gpu", "gpu", "level", "inject"});
/// Runs are alike only if they agree in these too. Other settings, such as NCCL_IB_HCA, differ by host.
constexpr auto kSteering = std::to_array<const char*>(
    {"NCCL_ALGO", "NCCL_PROTO", "NCCL_MIN_NCHANNELS", "NCCL_MAX_NCHANNELS", "NCCL_MIN_CTAS", "NCCL_MAX_CTAS",
     "NCCL_BUFFSIZE", "NCCL_P2P_DISABLE", "NCCL_P2P_LEVEL", "NCCL_SHM_DISABLE", "NCCL_IB_DISABLE",
     "NCCL_NET_GDR_LEVEL", "NCCL_NVLS_ENABLE", "NCCL_COLLNET_ENABLE", "NCCL_MNNVL_ENABLE"});

using CurveOfRuns = std::tuple<std::size_t, Collective, int, DataType, Reduction, Timing>;
using BandwidthBySize = std::map<Bytes, std::vector<double>>;
using CurvesOfRun = std::map<CurveOfRuns, BandwidthBySize>;

template <class Key>
std::size_t number_for(std::map<Key, std::size_t>& numbers, Key key) {
  return numbers.try_emplace(std::move(key), numbers.size()).first->second;
}

bool has_failed(const BenchmarkRun& run, std::span<const Series> series) {
  return !run.failure.empty() || run.failed_checks > 0 || series.empty() ||
         std::ranges::any_of(series, [](const Series& each) { return each.wrong.value_or(0) > 0; });
}

CurvesOfRun curves_of_run(std::size_t setup, std::span<const Series> all) {
  CurvesOfRun curves;
  for (const Series& series : all) {
    if (series.size < kSmallestScored || series.ranks < 2 || series.timing == Timing::enqueue ||
        series.times_us.empty())
      continue;
    curves[{setup, series.collective, series.ranks, series.type, series.reduction, series.timing}]
          [series.size]
              .push_back(bus_gbps(series.collective, series.ranks, series.size, median(series.times_us)));
  }
  return curves;
}

/// Most runs may be slow: one bad host among three is in two pairs of three. Links are never quick by luck,
/// so a run far above the others shows what they all should do.
double usual_among(std::vector<double> values, bool on_links) {
  constexpr double kFarAbove = 1.15;
  std::ranges::sort(values);
  const double upper = values[values.size() * 3 / 4];
  return on_links && values.back() > kFarAbove * upper ? values.back() : upper;
}

class UsualSpeeds {
 public:
  UsualSpeeds(const std::vector<CurvesOfRun>& runs, bool on_links) {
    std::map<std::pair<CurveOfRuns, Bytes>, std::vector<double>> all;
    for (const CurvesOfRun& curves : runs) {
      for (const auto& [curve, sizes] : curves) {
        for (const auto& [size, gbps] : sizes) all[{curve, size}].push_back(std::ranges::max(gbps));
      }
    }
    for (auto& [key, gbps] : all) {
      if (gbps.size() >= kFewestAlike) usual_.emplace(key, usual_among(std::move(gbps), on_links));
    }
  }

  /// By its slowest curve, at the middle one of that curve's largest sizes.
  void score(const CurvesOfRun& curves, ScoredRun& run) const {
    for (const auto& [curve, sizes] : curves) {
      std::vector<std::pair<double, double>> shares;
      for (auto size = sizes.rbegin(); size != sizes.rend() && shares.size() < kSizesScored; ++size) {
        const double gbps = std::ranges::max(size->second);
        if (const auto usual = usual_.find({curve, size->first}); usual != usual_.end() && usual->second > 0)
          shares.emplace_back(gbps / usual->second, gbps);
      }
      const auto [share, gbps] = lower_median(shares);
      if (shares.empty() || (run.share && share >= *run.share)) continue;
      run.share = share;
      run.busbw_gbps = gbps;
    }
  }

 private:
  std::map<std::pair<CurveOfRuns, Bytes>, double> usual_;
};

void mark_slow_runs(std::vector<ScoredRun>& runs) {
  std::map<std::pair<std::size_t, Day>, std::vector<double>> by_day;
  for (const ScoredRun& run : runs) {
    if (run.share >= kSlightlySlow)
      by_day[{run.kind, run.day}].push_back(std::min(run.share.value_or(1), 1 / kSlightlySlow));
  }
  std::map<std::size_t, std::vector<double>> by_kind;
  for (const auto& [key, shares] : by_day) {
    // A drift of all hosts is no scatter.
    const double level = shares.size() >= kFewestAlike ? median(shares) : 1;
    for (const double share : shares) by_kind[key.first].push_back(share / level);
  }
  std::map<std::size_t, double> bounds;
  for (auto& [kind, shares] : by_kind) {
    std::ranges::sort(shares);
    const double scatter = shares[shares.size() * 9 / 10] - shares[shares.size() / 10];
    bounds[kind] = std::clamp(1 - kScatters * scatter, kPlainlySlow, kSlightlySlow);
  }
  for (ScoredRun& run : runs) {
    const double bound = bounds.try_emplace(run.kind, kPlainlySlow).first->second;
    run.slow = run.share && *run.share < (run.run->has_own_gpus() ? bound : kSlowWhenTakingTurns);
  }
}

/// A run that failed says something of its hosts only where runs on as many hosts and ranks did well.
void drop_runs_without_peers(std::vector<ScoredRun>& runs) {
  const auto shape_of = [](const BenchmarkRun& run) {
    return std::tuple(run.hosts.size(), run.locations.size(), run.setting("gpu"));
  };
  std::set<decltype(shape_of({}))> shapes;
  for (const ScoredRun& run : runs) {
    if (run.failed) continue;
    shapes.insert(shape_of(*run.run));
    shapes.emplace(run.run->hosts.size(), 0, "");
  }
  std::erase_if(runs,
                [&](const ScoredRun& run) { return run.failed && !shapes.contains(shape_of(*run.run)); });
}

Day day_of(const BenchmarkRun& run) {
  return run.date ? Day{std::chrono::year{run.date->time.year} / run.date->time.month / run.date->time.day}
                  : Day{};
}

std::vector<std::string> settings_among(std::span<const char* const> names, const BenchmarkRun& run) {
  return transformed(names, [&run](const char* name) { return lowered(run.setting(name)); });
}

/// A setting that changed for all runs on one day is part of the cluster's history, and no experiment.
bool has_one_setting_a_day(std::span<const BenchmarkRun> runs) {
  std::map<Day, std::vector<std::string>> by_day;
  const auto agrees = [&by_day](const BenchmarkRun& run) {
    const std::vector<std::string> own = settings_among(kSteering, run);
    return run.series_count == 0 || by_day.try_emplace(day_of(run), own).first->second == own;
  };
  return std::ranges::all_of(runs, agrees) && by_day.size() >= kFewestDays;
}

void forgive_retested(std::vector<ScoredRun>& runs) {
  std::map<std::tuple<Day, std::vector<std::size_t>, std::size_t>, int> lead_of_slow;
  for (const ScoredRun& run : runs)
    lead_of_slow[{run.day, run.hosts, run.kind}] += run.slow ? 1 : run.share ? -1 : 0;
  for (ScoredRun& run : runs) {
    run.is_forgiven = run.slow && lead_of_slow.at({run.day, run.hosts, run.kind}) < 0;
    run.slow &= !run.is_forgiven;
  }
}

void number_hosts(Scores& scores) {
  std::set<std::string> hosts;
  std::set<Day> days;
  for (const ScoredRun& run : scores.runs) {
    hosts.insert(run.run->hosts.begin(), run.run->hosts.end());
    days.insert(run.day);
  }
  scores.hosts = {hosts.begin(), hosts.end()};
  scores.days = days.size();
  for (ScoredRun& run : scores.runs) {
    run.hosts = transformed(run.run->hosts, [&scores](const std::string& host) {
      return static_cast<std::size_t>(std::ranges::lower_bound(scores.hosts, host) - scores.hosts.begin());
    });
    // A campaign that passes midnight is still one.
    if (scores.days == 2 && *days.rbegin() - *days.begin() == std::chrono::days{1}) run.day = *days.begin();
  }
}

}  // namespace

Day last_day_of_fault(const std::map<Day, bool>& days) {
  Day last_bad = Day::min();
  std::size_t good = 0;
  std::size_t longest_pause = 0;
  for (const auto& [day, bad] : days) {
    if (bad && last_bad != Day::min()) longest_pause = std::max(longest_pause, good);
    if (bad) last_bad = day;
    good = bad ? 0 : good + 1;
  }
  return good < kDaysToRecover + 2 * longest_pause ? Day::max() : last_bad;
}

Scores score_runs(const Evidence& evidence) {
  Scores scores;
  if (evidence.runs.size() < kFewestAlike) return scores;
  std::map<std::vector<std::string>, std::size_t> setups;
  std::map<std::vector<CurveOfRuns>, std::size_t> kinds;
  std::vector<CurvesOfRun> curves;
  const bool others_end =
      4 * std::ranges::count(evidence.runs, false, &BenchmarkRun::cut_short) >= std::ssize(evidence.runs);
  const bool is_history = has_one_setting_a_day(evidence.runs);
  for (const BenchmarkRun& run : evidence.runs) {
    if (run.hosts.empty() || run.separate) continue;
    std::vector<std::string> setup = settings_among(kOfTheMachine, run);
    if (!is_history) std::ranges::move(settings_among(kSteering, run), std::back_inserter(setup));
    setup.push_back(std::to_string(run.hosts.size()) + ' ' + std::to_string(run.groups));
    const std::span<const Series> series = run.series_in(evidence.measurements);
    const CurvesOfRun& own = curves.emplace_back(curves_of_run(number_for(setups, std::move(setup)), series));
    scores.runs.push_back({.run = &run,
                           .day = day_of(run),
                           .kind = number_for(kinds, transformed(own, &CurvesOfRun::value_type::first)),
                           .failed = has_failed(run, series) || (run.cut_short && others_end)});
  }
  const UsualSpeeds usual(curves, std::ranges::all_of(evidence.runs, &BenchmarkRun::has_own_gpus));
  for (std::size_t at = 0; at < curves.size(); ++at) {
    if (!scores.runs[at].failed) usual.score(curves[at], scores.runs[at]);
  }
  drop_runs_without_peers(scores.runs);
  mark_slow_runs(scores.runs);
  number_hosts(scores);
  forgive_retested(scores.runs);
  std::ranges::stable_sort(scores.runs, {}, &ScoredRun::day);
  return scores;
}

}  // namespace collsight
