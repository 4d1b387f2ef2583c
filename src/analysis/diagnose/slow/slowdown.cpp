#include "analysis/diagnose/slow/slow.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

constexpr std::size_t kFewestBefore = 3;

Nanos sum_of(std::span<const Nanos> times) { return std::accumulate(times.begin(), times.end(), Nanos{}); }

}  // namespace

Slowdown measure_slowdown(const Matches& matches, int rank, const Episode& episode) {
  std::map<const Communicator*, bool> takes_part;
  std::map<Kind, std::array<std::vector<Nanos>, 2>> kinds;
  for (const Match* match : matches.steady()) {
    if (!takes_part.contains(match->comm))
      takes_part[match->comm] = std::ranges::count(match->comm->members, rank, &Member::rank) > 0;
    if (!takes_part[match->comm] || match->last_arrival > episode.until) continue;
    kinds[match->kind][match->end > episode.since ? 1 : 0].push_back(match->own_time);
  }
  Slowdown slowdown;
  Nanos with_past{};
  Nanos without_past{};
  Nanos most{};
  for (const auto& [kind, phases] : kinds) {
    // The later half of the past, because a job's pace takes a while to settle.
    const std::size_t past = phases[0].size();
    const std::span<const Nanos> recent =
        std::span(phases[0]).last(std::max(std::min(past, kFewestBefore), past / 2));
    const std::vector<Nanos> before(recent.begin(), recent.end());
    const std::vector<Nanos>& during = phases[1];
    slowdown.collectives += during.size();
    (before.size() < kFewestBefore ? without_past : with_past) += sum_of(during);
    if (before.size() < kFewestBefore) continue;
    const Nanos lost = std::max(Nanos{}, sum_of(during) - std::ssize(during) * mean_without_slowest(before));
    slowdown.lost += matches.sample() * lost;
    if (lost <= most) continue;
    most = lost;
    slowdown.before = lower_median(before);
    slowdown.during = lower_median(during);
  }
  // With only sends and receives there is no collective to bound it by.
  const Nanos all = with_past + without_past;
  slowdown.lost += all == Nanos{} ? episode.total
                                  : std::min(matches.sample() * without_past,
                                             scaled(episode.total, share(without_past, all)));
  slowdown.measured = with_past > without_past;
  return slowdown;
}

std::vector<Finding> find_slowdown(const JobModel& model, std::span<const SlowSpell> spells,
                                   bool network_is_named) {
  std::optional<Finding> worst;
  Nanos most{};
  Nanos lost{};
  for (const SlowSpell& spell : spells) {
    SlowerIterations slower{.run_time = model.run_time(),
                            .iteration = spell.during.first,
                            .before = spell.usual,
                            .after = spell.slowed,
                            .has_steps = model.trace.level == Level::steps};
    if (spell.during.end < model.loop->count()) slower.until = spell.during.end;
    // A wait for a rank that is not recorded looks like a slow collective.
    if (model.is_whole && model.trace.missing_ranks().empty()) {
      const Breakdown before = break_down(model, spell.before);
      const Breakdown after = break_down(model, spell.during);
      slower.more_work = after.work - before.work;
      slower.more_communication = after.all_communication() - before.all_communication();
      if (std::max(slower.more_communication, slower.more_work) > Nanos{})
        slower.inside_collectives = slower.more_communication > slower.more_work;
      const auto growth = [&](Role role) {
        return after.communication.at(static_cast<std::size_t>(role)) -
               before.communication.at(static_cast<std::size_t>(role));
      };
      for (const Role role : {Role::data, Role::tensor, Role::pipeline, Role::expert, Role::context}) {
        if (slower.inside_collectives == true && growth(role) > std::max(Nanos{}, growth(slower.role)))
          slower.role = role;
      }
    }
    if (network_is_named && slower.inside_collectives.value_or(true)) continue;
    lost += spell.lost();
    if (spell.lost() <= most) continue;
    most = spell.lost();
    worst = {.cause = Cause::slowdown, .since = model.loop->bounds[spell.during.first], .detail = slower};
  }
  if (!worst) return {};
  worst->lost = lost;
  return {*worst};
}

std::optional<Note> find_unexplained_slowdown(const Matches& matches) {
  constexpr std::size_t kFewest = 10;
  constexpr double kLeastRatio = 1.5;
  constexpr double kLeastSlowShare = 0.1;
  std::map<Kind, std::vector<const Match*>> kinds;
  for (const Match* match : matches.steady()) kinds[match->kind].push_back(match);
  for (const auto& [kind, all] : kinds) {
    if (all.size() < 2 * kFewest) continue;
    const std::vector<Nanos> times = transformed(all, &Match::moving_time);
    const auto edge = static_cast<std::ptrdiff_t>(std::max(kFewest, times.size() / 10));
    Slowdown slowdown{.measured = true,
                      .before = lower_median(std::vector(times.begin(), times.begin() + edge)),
                      .during = lower_median(std::vector(times.end() - edge, times.end()))};
    if (slowdown.during < scaled(slowdown.before, kLeastRatio)) continue;
    const auto is_slow = [&slowdown](Nanos time) { return 2 * time > slowdown.before + slowdown.during; };
    const std::ptrdiff_t slow = std::count_if(times.begin(), times.end(), is_slow);
    slowdown.lost = matches.sample() * slow * (slowdown.during - slowdown.before);
    if (share(slowdown.lost, matches.steady_time()) < kLeastSlowShare) continue;
    const Nanos since = all[all.size() - static_cast<std::size_t>(slow)]->last_arrival;
    return Note{
        .code = NoteCode::slowdown, .time = since, .whole = matches.steady_time(), .slowdown = slowdown};
  }
  return std::nullopt;
}

}  // namespace collsight
