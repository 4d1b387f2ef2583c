// Holds each run's best bandwidth against what its hardware should do.
#include <algorithm>

#include "analysis/diagnose/speed/ceiling.hpp"
#include "analysis/diagnose/speed/speed.hpp"
#include "base/lookup.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"

namespace collsight {
namespace {

/// Healthy hosts reach this share of the usual: eight H100s without NVLS reach 79%.
constexpr double kNearEnough = 0.7;
/// Below this size, launching a call takes longer than moving its bytes, even on a slow link.
constexpr Bytes kSmallestJudged = Bytes{4} << 20U;

/// What a call takes beside its bytes. It is generous, so that a short sweep is not held to a long one's
/// speed.
double allowance_us(const Wiring& wiring, int ranks) { return wiring.hosts > 1 ? 150 + 12.0 * ranks : 60; }

/// The setting with which the user has asked for less than the hardware can do, if there is one.
std::string restriction_in(const BenchmarkRun& run, std::span<const Series> series) {
  constexpr auto kLeastHarmless = std::to_array<std::pair<const char*, int>>({{"NCCL_MAX_NCHANNELS", 32},
                                                                              {"NCCL_MAX_CTAS", 32},
                                                                              {"NCCL_MAX_NRINGS", 32},
                                                                              {"NCCL_MAX_P2P_NCHANNELS", 32},
                                                                              {"NCCL_NTHREADS", 512},
                                                                              {"NCCL_BUFFSIZE", 4 << 20}});
  for (const auto& [name, least] : kLeastHarmless) {
    if (to_number<int>(run.setting(name)).value_or(least) < least) return name;
  }
  for (const auto& [name, quickest] : {std::pair{"NCCL_PROTO", "simple"}, {"NCCL_ALGO", "ring"}}) {
    const std::string value = lowered(run.setting(name));
    if (!value.empty() && (value.find(quickest) != value.npos) == value.starts_with('^')) return name;
  }
  const auto is_forced = [](const Series& each) { return each.forced.value_or(false); };
  return run.is_collsights && std::ranges::all_of(series, is_forced) ? "a tuner" : "";
}

/// Whether it turns a doubt into a fault. Many healthy hosts have a topology file, and no GPUDirect is a
/// finding of its own.
bool is_a_fault(const SpeedClue& clue) {
  return clue.suspect == SpeedSuspect::nvlinks_down || clue.suspect == SpeedSuspect::narrow_pcie ||
         clue.suspect == SpeedSuspect::slow_pcie;
}

/// NCCL's model knows the paths between the GPUs, which rates alone do not show.
void use_nccl_model(const Series& best, std::variant<Ceiling, SpeedStanding>& found,
                    std::vector<SpeedClue>& clues) {
  constexpr double kLeastOfModel = 0.4;
  if (!(best.model_us.value_or(0) > 0)) return;
  const double model = bus_gbps(best.collective, best.ranks, best.size, best.model_us.value_or(0));
  Ceiling* ceiling = std::get_if<Ceiling>(&found);
  if (ceiling == nullptr || ceiling->basis == SpeedBasis::pcie) {
    found = Ceiling{model, kLeastOfModel * model, SpeedBasis::nccl_model};
  } else if (model < kLeastOfModel * ceiling->least_gbps) {
    clues.push_back({.suspect = SpeedSuspect::poor_topology, .has = model});
  }
}

void set_standing(const Ceiling& ceiling, double allowance, ExpectedSpeed& speed) {
  const double us_at_1_gbps = bus_gbps(speed.collective, speed.ranks, speed.judged_bytes, 1);
  const auto at_size = [&](double gbps) { return us_at_1_gbps / (allowance + us_at_1_gbps / gbps); };
  const double usual = at_size(ceiling.usual_gbps);
  const double least = at_size(ceiling.least_gbps);
  const bool is_near = speed.busbw_gbps >= kNearEnough * usual;
  const bool is_far =
      (speed.busbw_gbps < kNearEnough * least && !ceiling.fills_a_rare_build(speed.busbw_gbps)) ||
      (!is_near && std::ranges::any_of(speed.clues, is_a_fault));
  // Where the allowance is most of the time, a fault would hide in it.
  const bool shows_links =
      usual >= ceiling.usual_gbps / 2 || speed.busbw_gbps >= kNearEnough * ceiling.usual_gbps;
  if (speed.judged_bytes < kSmallestJudged || (!is_far && !shows_links)) {
    speed.standing = SpeedStanding::sizes_too_small;
    return;
  }
  speed.expected_gbps = std::max(usual, std::min(speed.busbw_gbps, ceiling.usual_gbps));
  speed.least_gbps = least;
  speed.basis = ceiling.basis;
  speed.source = ceiling.source;
  speed.standing = is_near                  ? SpeedStanding::as_expected
                   : !speed.setting.empty() ? SpeedStanding::restricted
                   : is_far                 ? SpeedStanding::too_slow
                                            : SpeedStanding::in_doubt;
}

/// A flat curve may have its peak anywhere, but the largest sizes tell most of the links.
const Series& largest_near(const Highlight& peak, std::span<const Series> all) {
  constexpr double kNearPeak = 0.9;
  return *std::ranges::max_element(all, {}, [&peak](const Series& each) {
    if (each.collective != peak.collective || (each.ranks != peak.ranks && peak.ranks > 0)) return Bytes{0};
    const bool is_near = peak.ranks > 0 && bus_gbps(each.collective, each.ranks, each.size,
                                                    median(each.times_us)) >= kNearPeak * peak.bus_gbps;
    return is_near || each.size == peak.best ? each.size : 0;
  });
}

class SpeedJudge {
 public:
  explicit SpeedJudge(const Evidence& evidence) : processes_(evidence) {}

  void add(const BenchmarkRun& run, const Measurements& own, std::vector<ExpectedSpeed>& speeds) {
    const std::vector<const LoggedProcess*> processes = processes_.of(run);
    for (const Highlight& peak : highlights_of(own)) {
      const Series& best = largest_near(peak, own.series);
      const Wiring wiring = wiring_of(run, peak.ranks, processes);
      ExpectedSpeed& speed = speeds.emplace_back(ExpectedSpeed{.collective = peak.collective,
                                                               .ranks = peak.ranks,
                                                               .hosts = wiring.hosts,
                                                               .gpu = wiring.gpu,
                                                               .library = run.setting("library"),
                                                               .place = run.place,
                                                               .smallest_bytes = peak.smallest,
                                                               .latency = from_us(peak.latency_us),
                                                               .size_bytes = peak.best,
                                                               .busbw_gbps = peak.bus_gbps,
                                                               .judged_bytes = best.size,
                                                               .cards = wiring.cards,
                                                               .setting = restriction_in(run, own.series),
                                                               .clues = wiring.clues});
      if (wiring.card_gbps > 0) speed.card_gbits = 8 * wiring.card_gbps;
      if (!run.has_own_gpus() || wiring.shares_gpus || wiring.gpu.find("MIG") != std::string::npos) continue;
      // Part of a job's ranks may lie on any of its hosts.
      const bool is_placed = peak.ranks > 0 && best.members.empty();
      auto found = is_placed ? ceiling_of(wiring, peak.collective, rows_of(wiring.gpu))
                             : SpeedStanding::unknown_placement;
      if (is_placed) use_nccl_model(best, found, speed.clues);
      if (const Ceiling* ceiling = std::get_if<Ceiling>(&found)) {
        set_standing(*ceiling,
                     ceiling->basis == SpeedBasis::nccl_model ? 0 : allowance_us(wiring, peak.ranks), speed);
      } else {
        speed.standing = std::get<SpeedStanding>(found);
      }
    }
  }

 private:
  /// Hosts with several kinds of GPU have no published figure.
  const std::vector<PublishedSpeed>& rows_of(const std::string& gpu) {
    const auto [rows, is_new] = rows_.try_emplace(gpu);
    if (!is_new) return rows->second;
    const std::vector<std::string_view> names = split(gpu, ',');
    rows->second = speeds_of(names.empty() ? "" : names.front());
    for (const std::string_view name : names) {
      if (!std::ranges::equal(speeds_of(name), rows->second, {}, &PublishedSpeed::gpus,
                              &PublishedSpeed::gpus))
        rows->second.clear();
    }
    return rows->second;
  }

  ProcessIndex processes_;
  std::map<std::string, std::vector<PublishedSpeed>> rows_;
};

/// One for each collective, setup and standing, from the run that did best.
std::vector<ExpectedSpeed> best_of_each_kind(std::vector<ExpectedSpeed> all) {
  std::vector<ExpectedSpeed> kept;
  std::map<std::tuple<Collective, int, int, std::string, std::string, SpeedStanding>, std::size_t> places;
  for (ExpectedSpeed& speed : all) {
    const auto [place, is_new] = places.try_emplace(
        {speed.collective, speed.ranks, speed.hosts, speed.gpu, speed.library, speed.standing}, kept.size());
    if (is_new) {
      kept.push_back(std::move(speed));
      continue;
    }
    ExpectedSpeed& known = kept[place->second];
    if (speed.busbw_gbps > known.busbw_gbps) std::swap(speed, known);
    known.runs += speed.runs;
    if (speed.smallest_bytes < known.smallest_bytes) {
      known.smallest_bytes = speed.smallest_bytes;
      known.latency = speed.latency;
    }
  }
  return kept;
}

/// Where NCCL's log has given the cause a finding already, the speed is its effect.
void add_too_slow(const ExpectedSpeed& speed, Assessment& assessment) {
  Finding finding{.cause = Cause::too_slow, .detail = speed};
  const Cause cause = speed.has_clue(SpeedSuspect::sockets) ? Cause::transport_fallback : Cause::no_gpudirect;
  Finding* known =
      first_where(assessment.findings, [cause](const Finding& each) { return each.cause == cause; });
  if (known != nullptr && (cause == Cause::transport_fallback || speed.has_clue(SpeedSuspect::no_gpudirect)))
    return known->related.push_back(std::move(finding));
  if (speed.standing != SpeedStanding::too_slow)
    return assessment.note({.code = NoteCode::speed_in_doubt, .expected = speed});
  if (const SpeedClue* fault = first_where(speed.clues, is_a_fault)) {
    finding.host = fault->host;
    finding.suspect_hosts = {fault->host};
  }
  assessment.add(std::move(finding));
}

}  // namespace

std::vector<ExpectedSpeed> expected_speeds(const Evidence& evidence, const RunSet& left_out) {
  SpeedJudge judge(evidence);
  std::vector<ExpectedSpeed> all;
  for (const BenchmarkRun& run : evidence.runs) {
    const std::span<const Series> series = run.series_in(evidence.measurements);
    // Separate copies have their rows mixed.
    if (!left_out.contains(&run) && !run.separate)
      judge.add(run, {.setup = run.setup, .series = {series.begin(), series.end()}}, all);
  }
  return best_of_each_kind(std::move(all));
}

bool judge_speeds(std::span<const ExpectedSpeed> speeds, Assessment& assessment) {
  // One machine is one finding, by the collective and size of job that say most of its links.
  std::map<std::pair<std::string, bool>, const ExpectedSpeed*> worst;
  for (const ExpectedSpeed& speed : speeds) {
    const auto shows_sound_links = [&speed](const ExpectedSpeed& each) {
      return each.standing == SpeedStanding::as_expected && each.collective != speed.collective &&
             std::tie(each.gpu, each.ranks, each.hosts) == std::tie(speed.gpu, speed.ranks, speed.hosts);
    };
    if (speed.standing > SpeedStanding::in_doubt ||
        (speed.standing == SpeedStanding::in_doubt && std::ranges::any_of(speeds, shows_sound_links)))
      continue;
    const auto order = [](const ExpectedSpeed& each) {
      return std::tuple(each.standing, each.collective != Collective::all_reduce, each.share());
    };
    const ExpectedSpeed*& known = worst[{speed.gpu, speed.hosts > 1}];
    if (known == nullptr || order(speed) < order(*known)) known = &speed;
  }
  for (const auto& [machine, speed] : worst) add_too_slow(*speed, assessment);
  return worst.empty();
}

}  // namespace collsight
