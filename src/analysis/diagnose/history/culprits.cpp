#include "analysis/diagnose/history/culprits.hpp"

#include "analysis/matching/accusation.hpp"
#include "base/stats/summary.hpp"

namespace collsight {
namespace {

/// The accused worked this share of the lost time, and most others less than half of that.
constexpr double kCulpritShare = 0.6;
/// A wait in an untimed call looks like work.
constexpr double kLeastTimedShare = 0.9;
/// A rank whose own loss is further than this from the job's has stopped, or does other work.
constexpr double kMostLossApart = 0.25;
constexpr double kLeastCheckpointBytes = 16 << 20U;

}  // namespace

RankInSpell rank_in(const PaceSpell& spell, std::span<const RankStretch> stretches, const StretchSum& usual) {
  const StretchSum now = activity_in(stretches, spell.spans);
  if (usual.calls == 0 || usual.incomplete || now.incomplete) return {};
  const double work = now.calls / usual.calls;
  const Nanos lost = now.length - scaled(usual.length, work);
  RankInSpell rank{share(abs(lost - spell.lost), spell.lost) < kMostLossApart,
                   {},
                   static_cast<float>(now.written - work * usual.written)};
  const StretchSum& timing = spell.is_pause ? usual : now;
  if (!rank.is_in_step || usual.timed == 0 || timing.timed < kLeastTimedShare * timing.calls) return rank;
  const Nanos usual_busy = std::min(usual.length, scaled(usual.busy, usual.calls / usual.timed));
  rank.worked = static_cast<float>(share(lost - (now.busy - scaled(usual_busy, work)), spell.lost));
  return rank;
}

std::optional<Finding> explain_spell(const Trace& outline, const PaceSpell& spell,
                                     std::span<const RankInSpell> ranks) {
  if (2 * std::ranges::count(ranks, true, &RankInSpell::is_in_step) < std::ssize(ranks)) return std::nullopt;
  std::vector<double> shares;
  std::vector<int> working;
  double written = 0;
  for (std::size_t at = 0; at < ranks.size(); ++at) {
    if (const std::optional<float> worked = ranks[at].worked) shares.push_back(*worked);
    if (ranks[at].worked.value_or(0) < kCulpritShare) continue;
    working.push_back(outline.ranks[at].rank);
    written += ranks[at].written;
  }
  const Nanos length = length_of(spell.spans);
  SlowerPace pace{.from = spell.spans.front().from,
                  .until = spell.spans.back().until,
                  .lost = spell.lost,
                  .ratio = share(length, length - spell.lost),
                  .is_pause = spell.is_pause};
  const bool sees_most = 2 * shares.size() > ranks.size();
  const bool others_waited = sees_most && lower_median(shares) < kCulpritShare / 2;
  Finding finding{Cause::slowdown};
  if (others_waited && !working.empty()) {
    finding = finding_against(outline, Cause::late_rank, std::move(working));
    pace.lost = scaled(spell.lost, std::min(1.0, std::ranges::max(shares)));
    if (written >= kLeastCheckpointBytes && spell.is_pause) pace.written_bytes = static_cast<Bytes>(written);
    // Ranks on several hosts that slow down together have been given more work, as a pipeline stage can be.
    const std::vector<std::string>& hosts = finding.suspect_hosts;
    const bool is_one_host = std::ranges::count(hosts, hosts.front()) == std::ssize(hosts);
    if (is_one_host) finding.host = hosts.front();
    finding.suspect_hosts.resize(is_one_host && !pace.written_bytes ? 1 : 0);
  } else if (sees_most && !others_waited) {
    pace.inside_collectives = false;
  } else if (shares.size() == static_cast<std::size_t>(outline.world)) {
    // Otherwise they may have waited for a rank that was not seen.
    pace.inside_collectives = true;
  }
  finding.since = pace.from;
  finding.lost = pace.lost;
  finding.detail = pace;
  return finding;
}

}  // namespace collsight
