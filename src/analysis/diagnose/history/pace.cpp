#include "analysis/diagnose/history/pace.hpp"

#include "base/stats/summary.hpp"

namespace collsight {
namespace {

/// The run is cut into this many periods, to compare their paces. Each must have many iterations.
constexpr int kPeriods = 64;
constexpr Nanos kShortestPeriod = std::chrono::milliseconds{500};
constexpr Nanos kLongestPeriod = std::chrono::minutes{10};
constexpr int kIterationsInPeriod = 10;
constexpr int kMostPeriods = 16384;
/// The usual pace is the best that the job kept up for this many periods.
constexpr std::size_t kUsualPeriods = 3;
/// Calls of another mean size are other work, such as an evaluation, and have a pace of their own.
constexpr double kMostMixRatio = 1.25;

/// The first and the last iterations make connections, compile and save.
constexpr int kEdgeIterations = 3;
constexpr double kFewestEdgeCalls = 64;

/// Ranks take a moment to end. After that, a rank that makes no calls may hang.
constexpr Nanos kLongestEnding = std::chrono::seconds{2};

/// A gap in a rank's calls that is this many times the usual ones is judged by itself.
constexpr int kUsualGapsInPause = 5;
/// A spell is a pause if this many gaps make up most of its cost. More are a slower pace.
constexpr std::size_t kMostPausesOfOne = 3;
/// As for a rank that is late in whole iterations.
constexpr double kLeastSpellRatio = 1.05;
/// A pause is kept if this many of its kind would cost enough.
constexpr int kPausesInLoss = 8;
/// A part has enough stretches for its edges not to matter. Only the costliest spells are parted.
constexpr std::size_t kMostParts = 8;
constexpr std::size_t kFewestStretchesInPart = 4;
constexpr std::size_t kMostPartedSpells = 8;
constexpr std::size_t kMostSpells = 64;

struct Period {
  TimeSpan span;
  StretchSum activity;
  bool is_usual_work = true;

  [[nodiscard]] double rate() const { return is_usual_work ? activity.calls / to_us(activity.length) : 0; }
};

bool has_mix(const StretchSum& activity, double mix) {
  const double usual = mix * activity.calls;
  return activity.elements <= kMostMixRatio * usual && usual <= kMostMixRatio * activity.elements;
}

std::vector<Period> periods_of(std::span<const RankStretch> stretches, const TimeSpan& working,
                               Nanos iteration) {
  const Nanos least = std::max({std::clamp(working.length() / kPeriods, kShortestPeriod, kLongestPeriod),
                                kIterationsInPeriod * iteration, working.length() / kMostPeriods});
  const std::int64_t count = working.length() / least;
  std::vector<Period> periods;
  std::vector<double> mixes;
  for (std::int64_t at = 0; at < count; ++at) {
    const Nanos from = working.from + working.length() / count * at;
    const TimeSpan span{from, at + 1 < count ? from + working.length() / count : working.until};
    const StretchSum& activity =
        periods.emplace_back(Period{span, activity_in(stretches, {&span, 1})}).activity;
    if (activity.calls > 0) mixes.push_back(activity.elements / activity.calls);
  }
  if (mixes.empty()) return {};
  const double mix = lower_median(mixes);
  for (Period& period : periods)
    period.is_usual_work = !period.activity.incomplete && has_mix(period.activity, mix);
  return periods;
}

/// The slowest of the best few in a row, so that no lucky period sets the pace.
const Period* usual_period(std::span<const Period> periods) {
  const Period* best = nullptr;
  for (; periods.size() >= kUsualPeriods; periods = periods.subspan(1)) {
    const Period& slowest = *std::ranges::min_element(periods.first(kUsualPeriods), {}, &Period::rate);
    if (slowest.rate() > (best != nullptr ? best->rate() : 0)) best = &slowest;
  }
  return best;
}

TimeSpans gaps_of(std::span<const RankStretch> stretches, const TimeSpan& span, Nanos least) {
  TimeSpans gaps;
  const auto first =
      std::ranges::upper_bound(stretches, span.from, {}, &RankStretch::first) - stretches.begin();
  for (auto at = std::max<std::size_t>(1, static_cast<std::size_t>(first));
       at < stretches.size() && stretches[at - 1].last < span.until; ++at) {
    const TimeSpan gap = TimeSpan{stretches[at - 1].last, stretches[at].first}.within(span);
    if (gap.length() > least && !stretches[at].incomplete) gaps.push_back(gap);
  }
  return gaps;
}

class SpellFinder {
 public:
  SpellFinder(std::span<const RankStretch> stretches, const Period& usual, const PaceLimits& limits,
              Nanos least_delay)
      : stretches_(stretches), usual_(usual), limits_(limits), least_delay_(least_delay) {}

  /// Pauses with less work between them than their own length are one spell.
  void add_pauses(std::span<const TimeSpan> pauses) {
    while (!pauses.empty()) {
      std::size_t count = 1;
      while (count < pauses.size() && pauses[count].from - pauses[count - 1].until < pauses[count].length())
        ++count;
      add({{pauses.front().from, pauses[count - 1].until}});
      pauses = pauses.subspan(count);
    }
  }

  /// A spell runs for as long as the job goes on falling behind half the least slowdown.
  void add_slow_paces(std::span<const TimeSpan> spans) {
    const std::vector<TimeSpan> pieces = pieces_of(spans);
    const double allowed = (1 - 1 / kLeastSpellRatio) / 2;
    for (std::size_t first = 0; first < pieces.size();) {
      Nanos behind{};
      Nanos most{};
      Nanos since_most{};
      std::size_t end = first;
      for (std::size_t at = first;
           at < pieces.size() && behind >= Nanos{} && since_most < usual_.span.length(); ++at) {
        behind += lost_in(activity_in(stretches_, {&pieces[at], 1})) - scaled(pieces[at].length(), allowed);
        since_most = behind > most ? Nanos{} : since_most + pieces[at].length();
        if (behind > most) end = at + 1;
        most = std::max(most, behind);
      }
      const auto spell = std::span(pieces).subspan(first, end - first);
      if (!spell.empty()) add(united({spell.begin(), spell.end()}));
      first = std::max(end, first + 1);
    }
  }

  std::vector<PaceSpell> take_costliest() {
    std::ranges::sort(spells_, std::greater<>(), &PaceSpell::lost);
    spells_.resize(std::min(spells_.size(), kMostSpells));
    std::vector<PaceSpell> parts;
    for (std::size_t at = 0; at < spells_.size(); ++at)
      add_parts(spells_[at], at < kMostPartedSpells && !spells_[at].is_pause ? kMostParts : 1, parts);
    return parts;
  }

  /// Spells of other work, which are not judged.
  std::vector<TimeSpan> other_work;

 private:
  [[nodiscard]] Nanos lost_in(const StretchSum& activity) const {
    return activity.length - from_us(activity.calls / usual_.rate());
  }

  /// Each part costs about the same.
  void add_parts(const PaceSpell& spell, std::size_t most, std::vector<PaceSpell>& parts) const {
    const Nanos least =
        std::max(spell.lost / static_cast<std::int64_t>(most), kIterationsInPeriod * limits_.iteration);
    const std::size_t first = parts.size();
    Nanos left = spell.lost;
    PaceSpell part{.is_pause = spell.is_pause};
    for (const TimeSpan& piece : pieces_of(spell.spans)) {
      part.spans.push_back(piece);
      part.lost += lost_in(activity_in(stretches_, {&piece, 1}));
      if (part.lost < least || part.spans.size() < kFewestStretchesInPart || left - part.lost < least / 2)
        continue;
      left -= part.lost;
      parts.push_back(std::exchange(part, {.goes_on = true}));
    }
    if (!part.spans.empty()) parts.push_back(std::move(part));
    for (PaceSpell& each : std::span(parts).subspan(first)) each.spans = united(std::move(each.spans));
  }

  /// Cut where the stretches end.
  [[nodiscard]] std::vector<TimeSpan> pieces_of(std::span<const TimeSpan> spans) const {
    std::vector<TimeSpan> pieces;
    for (const TimeSpan& span : spans) {
      pieces.push_back(span);
      for (auto each = std::ranges::upper_bound(stretches_, span.from, {}, &RankStretch::last);
           each != stretches_.end() && each->last < span.until; ++each) {
        pieces.back().until = each->last;
        pieces.push_back({each->last, span.until});
      }
    }
    return pieces;
  }

  [[nodiscard]] Nanos longest_gaps_in(const TimeSpans& spans) const {
    std::vector<TimeSpan> gaps;
    for (const TimeSpan& span : spans)
      std::ranges::copy(gaps_of(stretches_, span, Nanos{}), std::back_inserter(gaps));
    std::ranges::sort(gaps, std::greater<>(), &TimeSpan::length);
    return length_of(std::span(gaps).first(std::min(gaps.size(), kMostPausesOfOne)));
  }

  void add(TimeSpans spans) {
    const StretchSum activity = activity_in(stretches_, spans);
    const Nanos lost = lost_in(activity);
    if (lost < std::max(limits_.least_loss / kPausesInLoss, least_delay_) ||
        share(lost, activity.length) < 1 - 1 / kLeastSpellRatio)
      return;
    const bool is_pause = 2 * longest_gaps_in(spans) > lost;
    if (!is_pause && lost < limits_.least_loss) return;
    if (is_pause || has_mix(activity, usual_.activity.elements / usual_.activity.calls)) {
      spells_.push_back({std::move(spans), lost, is_pause});
    } else {
      other_work.insert(other_work.end(), spans.begin(), spans.end());
    }
  }

  std::span<const RankStretch> stretches_;
  Period usual_;
  PaceLimits limits_;
  Nanos least_delay_;  ///< Less may be only where an iteration's calls fell.
  std::vector<PaceSpell> spells_;
};

}  // namespace

StretchSum activity_in(std::span<const RankStretch> stretches, std::span<const TimeSpan> spans) {
  StretchSum sum{length_of(spans)};
  for (const TimeSpan& span : spans) {
    for (auto each = std::ranges::upper_bound(stretches, span.from, {}, &RankStretch::last);
         each != stretches.end(); ++each) {
      const TimeSpan gap{each == stretches.begin() ? each->first : std::prev(each)->last, each->first};
      const TimeSpan own{each->first, each->last};
      if (gap.from >= span.until) break;
      const double part =
          own.empty() ? (own.until <= span.until ? 1 : 0) : share(own.within(span).length(), own.length());
      const double part_of_gap = share(gap.within(span).length(), gap.length());
      // A kernel's time is in the stretch in which it ended. What does not fit there lay before.
      const Nanos own_busy = std::min(each->busy, own.length());
      sum.busy += scaled(own_busy, part) + scaled(each->busy - own_busy, gap.empty() ? part : part_of_gap);
      sum.calls += part * each->calls;
      sum.timed += part * each->timed;
      sum.elements += part * each->elements;
      sum.written += std::max(part, part_of_gap) * static_cast<double>(each->written);
      sum.incomplete |= each->incomplete;
    }
  }
  return sum;
}

std::optional<JobPace> find_job_pace(std::span<const RankStretch> stretches, const PaceLimits& limits) {
  if (stretches.empty()) return std::nullopt;
  const CallCount calls(stretches);
  const TimeSpan all{stretches.front().first, stretches.back().last};
  const double edge =
      std::max(kFewestEdgeCalls, calls.in(all)*share(kEdgeIterations * limits.iteration, all.length()));
  const TimeSpan working{calls.after(Nanos::min(), edge), calls.after(Nanos::max(), -edge)};
  const std::vector<Period> periods = periods_of(stretches, working, limits.iteration);
  const Period* usual = usual_period(periods);
  if (usual == nullptr) return std::nullopt;

  Nanos least_delay = std::max(kShortestPeriod / 2, kEdgeIterations * limits.iteration);
  for (const TimeSpan& gap : gaps_of(stretches, usual->span, Nanos{}))
    least_delay = std::max(least_delay, kUsualGapsInPause * gap.length());
  const TimeSpan asked = working.within(limits.asked);
  const TimeSpans pauses = gaps_of(stretches, asked, std::max(limits.least_loss, least_delay));
  std::vector<TimeSpan> unjudged;
  for (const Period& period : periods) {
    if (!period.is_usual_work) unjudged.push_back(period.span);
  }
  std::vector<TimeSpan> left_out = pauses;
  left_out.insert(left_out.end(), unjudged.begin(), unjudged.end());

  SpellFinder finder(stretches, *usual, limits, least_delay);
  finder.add_pauses(pauses);
  finder.add_slow_paces(without(asked, united(std::move(left_out))));
  unjudged.insert(unjudged.end(), finder.other_work.begin(), finder.other_work.end());
  const TimeSpan summarised{.until = all.until + std::max(kLongestEnding, usual->span.length())};
  return JobPace{usual->span, working, without(limits.asked.within(summarised), united(std::move(unjudged))),
                 finder.take_costliest()};
}

}  // namespace collsight
