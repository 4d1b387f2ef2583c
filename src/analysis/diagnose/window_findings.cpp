#include "analysis/diagnose/window_findings.hpp"

#include "analysis/diagnose/history/history.hpp"
#include "analysis/diagnose/slow/episode.hpp"
#include "base/lookup.hpp"

namespace collsight {
namespace {

/// A window that has a spell and this much of the time around it is the better judge.
constexpr double kWindowsPerSpell = 1.25;
/// A fault explains a spell if it cost this share of it, in the windows that have the spell.
constexpr double kLeastExplainedShare = 0.5;

bool is_same_fault(const Finding& a, const Finding& b) {
  // A card's fault can show on another of its links in each window.
  return a.cause == b.cause && a.ranks == b.ranks && a.host == b.host &&
         a.detail.index() == b.detail.index() && is_saving(a) == is_saving(b) &&
         (a.cause != Cause::mismatch || a.comm == b.comm);
}

/// Those that stop or spoil a job, and faults of its set-up, have no cost to pass.
bool has_running_cost(const Finding& finding) { return finding.cause >= Cause::late_rank && finding.lost; }

void renumber_iterations(Finding& finding, std::size_t earlier) {
  const auto add = [earlier]<class Number>(Number& number) {
    if constexpr (std::is_integral_v<Number>) {
      number += earlier;
    } else if (number) {
      *number += earlier;
    }
  };
  if (auto* late = std::get_if<LateRank>(&finding.detail)) add(late->iteration);
  if (auto* stages = std::get_if<UnevenStages>(&finding.detail)) add(stages->iteration);
  if (auto* uneven = std::get_if<UnevenWork>(&finding.detail)) add(uneven->iteration);
  if (auto* slower = std::get_if<SlowerIterations>(&finding.detail)) {
    add(slower->iteration);
    add(slower->until);
  }
}

void set_cost(Finding& finding, Nanos lost, Nanos run_time) {
  finding.lost = lost;
  std::visit(
      [&](auto& detail) {
        if constexpr (requires { detail.run_time; }) detail.run_time = run_time;
        if constexpr (requires { detail.slowdown.lost; }) detail.slowdown.lost = lost;
      },
      finding.detail);
}

/// The costliest spell gives the details.
void add_spell(Finding& sum, Finding spell) {
  auto& pace = std::get<SlowerPace>(sum.detail);
  const std::size_t spells = pace.spells + 1;
  const Nanos lost = spell.lost.value_or(Nanos{});
  if (lost > pace.lost) pace = std::get<SlowerPace>(spell.detail);
  pace.spells = spells;
  sum.since = std::min(sum.since, spell.since);
  sum.lost = sum.lost.value_or(Nanos{}) + lost;
}

/// Checkpoints, and rank 0's evaluations, are part of many a healthy job.
bool costs_enough(const Finding& spells, Nanos run_time) {
  const auto& pace = std::get<SlowerPace>(spells.detail);
  const bool is_habit = is_saving(spells) || (pace.is_pause && spells.rank() == 0);
  return spells.lost >= scaled(run_time, kLeastPausedShare) ||
         (!is_habit && pace.lost >= least_loss_in(run_time));
}

/// The most that it cost in windows that follow each other.
Nanos worst_streak(const std::map<std::size_t, Nanos>& costs) {
  Nanos worst{};
  Nanos streak{};
  for (const auto& [window, cost] : costs) {
    streak = (costs.contains(window - 1) ? streak : Nanos{}) + cost;
    worst = std::max(worst, streak);
  }
  return worst;
}

TimeSpan span_of(const Finding& summarised) {
  const auto* pace = std::get_if<SlowerPace>(&summarised.detail);
  return {summarised.since.value_or(Nanos{}),
          pace != nullptr ? pace->until : std::get<DifferingCalls>(summarised.detail).until};
}

}  // namespace

void WindowFindings::add(const JudgedWindow& window, std::vector<Finding> findings) {
  const std::size_t number = windows_.size();
  windows_.push_back(window);
  for (Finding& finding : findings) {
    renumber_iterations(finding, window.earlier_iterations);
    const TimeSpan lasted = window.read.within({.from = finding.since.value_or(Nanos::min())});
    SeenFault* fault = first_where(
        faults_, [&finding](const SeenFault& each) { return is_same_fault(each.finding, finding); });
    const bool goes_on = fault != nullptr && fault->costs.contains(number - 1);
    Nanos lost = finding.lost.value_or(Nanos{});
    const double rate = share(lost, lasted.length());
    if (const Nanos overlap = lasted.within({.until = window.own.from}).length();
        goes_on && overlap > Nanos{}) {
      // The window before has counted that.
      lost -= std::min(lost, std::max(scaled(overlap, fault->last_rate), window.overlap_excess));
    }
    if (fault == nullptr) {
      fault = &faults_.emplace_back(SeenFault{std::move(finding), number, lasted});
    } else if (!goes_on && lost > 2 * fault->costs.at(fault->shown_in)) {
      // The window of its onset shows it best, unless that was a trifle.
      finding.since = fault->finding.since;
      fault->finding = std::move(finding);
      fault->shown_in = number;
    }
    fault->costs[number] += lost;
    fault->last_rate = rate;
    fault->span.until = window.own.until;
  }
}

double WindowFindings::seen_of(const TimeSpan& span) const {
  Nanos seen{};
  for (const JudgedWindow& window : windows_) seen += window.own.within(span).length();
  return share(seen, span.length());
}

bool WindowFindings::was_seen_whole(const Finding& summarised) const {
  const TimeSpan span = span_of(summarised);
  if (summarised.cause == Cause::mismatch) {
    std::vector<TimeSpan> read;
    for (const JudgedWindow& window : windows_) read.push_back(window.read);
    return without(span, united(std::move(read))).empty();
  }
  return std::ranges::any_of(windows_, [&span](const JudgedWindow& window) {
    return span.within(window.read) == span && share(window.read.length(), span.length()) >= kWindowsPerSpell;
  });
}

bool WindowFindings::explains(const SeenFault& fault, const Finding& summarised) const {
  const Finding& seen = fault.finding;
  const TimeSpan span = span_of(summarised);
  if (summarised.cause == Cause::mismatch)
    return seen.cause == Cause::mismatch && seen.comm == summarised.comm && seen.since <= span.until;
  if (seen.cause == Cause::late_rank && seen.ranks == summarised.ranks)
    return is_saving(seen) == is_saving(summarised) || !span.within(fault.span).empty();
  if (!has_running_cost(seen) || span.within(fault.span).empty()) return false;
  if (summarised.cause == Cause::late_rank) {
    return seen.cause <= Cause::uneven_stages &&
           std::ranges::find_first_of(seen.ranks, summarised.ranks) != seen.ranks.end();
  }
  if (seen.cause == Cause::slowdown) return true;
  // Where the summaries say where the time went, they also say that no rank took it.
  const std::optional<bool> inside = std::get<SlowerPace>(summarised.detail).inside_collectives;
  if (inside == false || (inside && seen.cause <= Cause::uneven_stages)) return false;
  Nanos cost{};
  for (const auto& [window, own] : fault.costs)
    cost += windows_[window].own.within(span).empty() ? Nanos{} : own;
  // One that was there well before the spell is not its cause.
  return fault.span.from >= span.from - span.length() / 4 &&
         cost >= scaled(summarised.lost.value_or(Nanos{}), kLeastExplainedShare * seen_of(span));
}

void WindowFindings::add_from_summaries(Finding finding) {
  if (was_seen_whole(finding)) return;
  SeenFault* fault = first_where(faults_, [&](const SeenFault& each) { return explains(each, finding); });
  if (finding.cause == Cause::mismatch) {
    if (fault == nullptr) unexplained_.push_back(std::move(finding));
  } else if (fault != nullptr) {
    fault->beyond_windows += scaled(finding.lost.value_or(Nanos{}), 1 - seen_of(span_of(finding)));
    if (fault->summarised) return add_spell(*fault->summarised, std::move(finding));
    fault->summarised = std::move(finding);
  } else if (Finding* sum = first_where(
                 unexplained_, [&finding](const Finding& each) { return is_same_fault(each, finding); })) {
    add_spell(*sum, std::move(finding));
  } else {
    unexplained_.push_back(std::move(finding));
  }
}

Nanos WindowFindings::steady_time() const {
  Nanos total{};
  for (const JudgedWindow& window : windows_) total += window.steady_time;
  return total;
}

std::optional<Finding> WindowFindings::with_whole_cost(const SeenFault& fault, Nanos run_time,
                                                       Nanos summarised) const {
  Finding finding = fault.finding;
  Sighting& sighting = finding.sighting.emplace(
      Sighting{fault.span.from, fault.span.until, fault.costs.size(), windows_.size()});
  Nanos lost{};
  for (const auto& [window, cost] : fault.costs) lost += cost;
  const TimeSpan& first = windows_[fault.costs.begin()->first].read;
  // One that was there as its first window began may have been there for much longer.
  const bool began_unseen = share(fault.span.from - first.from, first.length()) < kLeastPausedShare;
  bool counts = share(lost, began_unseen ? steady_time() : run_time) >= kLeastRunShare ||
                worst_streak(fault.costs) >= kLongLoss;
  if (fault.summarised) {
    counts |= costs_enough(*fault.summarised, run_time);
    // A window sees only the onset of a slowdown, and the summaries all of it.
    const Nanos measured =
        fault.summarised->cause == finding.cause ? fault.summarised->lost.value_or(Nanos{}) : Nanos{};
    lost = std::max(lost + fault.beyond_windows, measured);
    sighting.cost = CostBasis::summaries;
    if (auto* late = std::get_if<LateRank>(&finding.detail);
        late != nullptr && fault.summarised->since < first.from) {
      finding.since = fault.summarised->since;
      late->iteration.reset();
    }
    set_cost(finding.related.emplace_back(*fault.summarised), fault.summarised->lost.value_or(Nanos{}),
             run_time);
  } else if (summarised > Nanos{} && sighting.windows == sighting.of && !is_saving(finding) && began_unseen) {
    // It is there wherever calls are kept, and the pace was no better elsewhere.
    lost = scaled(lost, share(steady_time() + summarised, steady_time()));
    sighting.cost = CostBasis::scaled;
  }
  if (!counts || (is_saving(finding) && lost < scaled(run_time, kLeastPausedShare))) return std::nullopt;
  set_cost(finding, lost, run_time);
  return finding;
}

std::vector<Finding> WindowFindings::take(Nanos run_time, Nanos summarised) {
  std::vector<Finding> all;
  for (Finding& finding : unexplained_) {
    if (has_running_cost(finding) && !costs_enough(finding, run_time)) continue;
    if (has_running_cost(finding)) set_cost(finding, finding.lost.value_or(Nanos{}), run_time);
    all.push_back(std::move(finding));
  }
  for (const SeenFault& fault : faults_) {
    if (!has_running_cost(fault.finding)) {
      all.push_back(fault.finding);
    } else if (auto finding = with_whole_cost(fault, run_time, summarised)) {
      all.push_back(std::move(*finding));
    }
  }
  return all;
}

std::optional<std::size_t> WindowFindings::window_of(const Finding& finding) const {
  const SeenFault* fault = first_where(
      faults_, [&finding](const SeenFault& each) { return is_same_fault(each.finding, finding); });
  return fault != nullptr ? std::optional(fault->shown_in) : std::nullopt;
}

}  // namespace collsight
