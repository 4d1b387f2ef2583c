#include "analysis/diagnose/window_findings.hpp"

#include "analysis/diagnose/history/history.hpp"
#include "analysis/diagnose/slow/episode.hpp"
#include "base/lookup.hpp"

namespace collsight {
namespace {

/// A window that has a spell and this much of the time around it is the better judge.
constexpr double kWindowsPerSpell = 1.25;
/// A fault explains a spell if it costs this share of what the spell does in the same time.
constexpr double kLeastExplainedShare = 0.25;

bool is_same_fault(const Finding& a, const Finding& b) {
  // A card's fault can show on another of its links in each window.
  return a.cause == b.cause && a.ranks == b.ranks && a.host == b.host &&
         a.detail.index() == b.detail.index() && (a.cause != Cause::mismatch || a.comm == b.comm);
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
  if (lost * static_cast<std::int64_t>(pace.spells) > sum.lost) pace = std::get<SlowerPace>(spell.detail);
  pace.spells = spells;
  sum.lost = sum.lost.value_or(Nanos{}) + lost;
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
    const bool goes_on = fault != nullptr && fault->last_window + 1 == number;
    Nanos lost = finding.lost.value_or(Nanos{});
    const double rate = share(lost, lasted.length());
    if (const Nanos overlap = lasted.within({.until = window.own.from}).length();
        goes_on && overlap > Nanos{}) {
      // The window before has counted that.
      lost -= std::min(lost, std::max(scaled(overlap, fault->last_rate), window.overlap_excess));
    }
    if (fault == nullptr) {
      fault = &faults_.emplace_back(SeenFault{finding, number, lost, {lasted.from}});
    } else if (has_running_cost(finding) && has_running_cost(fault->finding)) {
      const Nanos all = fault->finding.lost.value_or(Nanos{}) + lost;
      // The window of its onset shows it best, unless that was a trifle.
      if (!goes_on && lost > 2 * fault->most) {
        finding.since = fault->finding.since;
        fault->finding = std::move(finding);
        fault->shown_in = number;
        fault->most = lost;
      }
      fault->finding.lost = all;
    }
    fault->streak = (goes_on ? fault->streak : Nanos{}) + lost;
    fault->worst_streak = std::max(fault->worst_streak, fault->streak);
    fault->steady_time += std::min(window.steady_time, lasted.length());
    fault->last_window = number;
    fault->last_rate = rate;
    fault->sighting.until = window.own.until;
    ++fault->sighting.windows;
  }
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

bool WindowFindings::explains(const SeenFault& fault, const Finding& summarised) {
  const Finding& seen = fault.finding;
  const TimeSpan span = span_of(summarised);
  if (summarised.cause == Cause::mismatch)
    return seen.cause == Cause::mismatch && seen.comm == summarised.comm && seen.since <= span.until;
  if (!has_running_cost(seen) || span.within({fault.sighting.from, fault.sighting.until}).empty())
    return false;
  if (summarised.cause == Cause::late_rank) {
    return seen.cause <= Cause::uneven_stages &&
           std::ranges::find_first_of(seen.ranks, summarised.ranks) != seen.ranks.end();
  }
  // One that was there well before the spell is not its cause.
  const bool began_with_it = fault.sighting.from >= span.from - span.length() / 4;
  const double rate = share(summarised.lost.value_or(Nanos{}), span.length());
  return seen.cause == Cause::slowdown ||
         (began_with_it &&
          share(seen.lost.value_or(Nanos{}), fault.steady_time) >= kLeastExplainedShare * rate);
}

void WindowFindings::add_from_summaries(Finding finding) {
  if (was_seen_whole(finding)) return;
  SeenFault* best = nullptr;
  for (SeenFault& fault : faults_) {
    if (explains(fault, finding) && (best == nullptr || fault.finding.lost > best->finding.lost))
      best = &fault;
  }
  if (best != nullptr && finding.cause == Cause::mismatch) return;
  if (best != nullptr && !best->summarised) {
    best->summarised = std::move(finding);
    return;
  }
  Finding* sum =
      best != nullptr ? &*best->summarised : first_where(unexplained_, [&finding](const Finding& each) {
        return is_same_fault(each, finding);
      });
  sum != nullptr&& finding.cause != Cause::mismatch ? add_spell(*sum, std::move(finding))
                                                    : unexplained_.push_back(std::move(finding));
}

Nanos WindowFindings::steady_time() const {
  Nanos total{};
  for (const JudgedWindow& window : windows_) total += window.steady_time;
  return total;
}

std::vector<Finding> WindowFindings::take(Nanos run_time) {
  std::vector<Finding> all = std::move(unexplained_);
  for (const SeenFault& fault : faults_) {
    Finding finding = fault.finding;
    if (has_running_cost(finding)) {
      const Nanos lost = finding.lost.value_or(Nanos{});
      if (!fault.summarised && share(lost, steady_time()) < kLeastRunShare && fault.worst_streak < kLongLoss)
        continue;
      finding.sighting = fault.sighting;
      finding.sighting->of = windows_.size();
      set_cost(finding, lost, steady_time());
      if (fault.summarised && fault.summarised->lost > lost) {
        set_cost(finding, fault.summarised->lost.value_or(Nanos{}), run_time);
        finding.sighting->cost_is_of_windows = false;
        finding.related.push_back(*fault.summarised);
      }
    }
    all.push_back(std::move(finding));
  }
  return all;
}

std::optional<std::size_t> WindowFindings::window_of(const Finding& finding) const {
  const SeenFault* fault = first_where(
      faults_, [&finding](const SeenFault& each) { return is_same_fault(each.finding, finding); });
  return fault != nullptr ? std::optional(fault->shown_in) : std::nullopt;
}

}  // namespace collsight
