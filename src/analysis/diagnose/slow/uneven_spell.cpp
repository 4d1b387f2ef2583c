// Says whose work grew when a job's iterations got slower: a stage's, some ranks', or each rank's in turn.
#include <algorithm>

#include "analysis/diagnose/slow/uneven_findings.hpp"
#include "base/stats/summary.hpp"
#include "base/transformed.hpp"

namespace collsight {
namespace {

/// A cause explains a spell if it grew by one part in this many of what the iterations did.
constexpr int kLeastPartOfRise = 4;

/// Whether some grew by `most`, in every iteration, and some not at all. A few pauses that fell to some of
/// them look the same in the mean.
bool only_some_grew(std::span<const Nanos> more, std::span<const Imbalance> during) {
  const Nanos most = std::ranges::max(more);
  return kLeastPartOfRise * std::ranges::min(more) <= most &&
         2 * sum_of_times(during) < most * std::ssize(during);
}

bool explain_by_stages(const SlowSpell& spell, std::span<const Imbalance> during, UnevenFindings& uneven) {
  const Layout& layout = uneven.model.layout;
  const std::vector<Nanos> works = stage_works(layout, spell.loads, true);
  std::vector<Nanos> more = stage_works(layout, spell.usual_loads, true);
  std::ranges::transform(works, more, more.begin(), std::minus{});
  const Nanos most = std::ranges::max(more);
  if (kLeastPartOfRise * most < spell.rise() || !only_some_grew(more, during)) return false;
  const std::size_t rank = layout.ranks_of(heaviest(more).front()).front();
  uneven.add_stages(more, works, is_once(spell.loads[rank].longest - spell.usual_loads[rank].longest, most),
                    {spell.during, spell.lost(), true});
  return true;
}

/// Where most ranks became slow, or some by little at each call, their own past shows it.
bool explain_by_ranks(const SlowSpell& spell, std::span<const Imbalance> during, UnevenFindings& uneven) {
  if (uneven.has_late_rank() || uneven.shares_cpus) return false;
  std::vector<Nanos> more;
  for (std::size_t rank = 0; rank < spell.loads.size(); ++rank)
    more.push_back(spell.loads[rank].with_hidden - spell.usual_loads[rank].with_hidden);
  const std::vector<int> slow = heaviest(more);
  const Nanos most = std::ranges::max(more);
  const auto unchanged =
      std::ranges::count_if(more, [most](Nanos each) { return kLeastPartOfRise * each <= most; });
  if (3 * most < 2 * spell.rise() || unchanged + std::ssize(slow) < std::ssize(more) ||
      !only_some_grew(more, during))
    return false;
  for (const int each : slow) {
    const auto rank = static_cast<std::size_t>(each);
    uneven.add(late_in_iterations(uneven.model, rank, spell.during, more[rank],
                                  spell.lost() / std::ssize(slow), LateSign::own_past));
  }
  return true;
}

}  // namespace

bool explain_spell(const SlowSpell& spell, UnevenFindings& uneven) {
  const std::vector<Imbalance> during = imbalances_of(uneven.model, spell.during);
  if (uneven.model.layout.stages > 1 && explain_by_stages(spell, during, uneven)) return true;
  if (explain_by_ranks(spell, during, uneven)) return true;
  const std::vector<Imbalance> before = imbalances_of(uneven.model, spell.before);
  const auto growth = [&](Nanos Imbalance::*measure) {
    // Where all work grows, its imbalance grows with it. That of time slices does not.
    const double expected = uneven.shares_gpu ? 1 : share(spell.slowed, spell.usual);
    return sum_of_times(during, measure) / spell.during.size() -
           scaled(sum_of_times(before, measure) / spell.before.size(), expected);
  };
  const Nanos more =
      std::max(growth(&Imbalance::time), uneven.has_late_rank() ? Nanos{} : growth(&Imbalance::among_peers));
  if (uneven.shares_cpus || kLeastPartOfRise * more < spell.rise()) return false;
  if (uneven.add_pausing_rank(during, {spell.during, spell.lost(), true})) return true;
  // Pauses that fall at random can come thick for a while. If there was one like them before, nothing began.
  const Nanos typical = lower_median(transformed(the_large(during), &Imbalance::time));
  const auto is_like = [typical](const Imbalance& each) { return 4 * each.time >= 3 * typical; };
  if (!uneven.shares_gpu && 2 * typical >= spell.usual && std::ranges::any_of(before, is_like)) {
    uneven.pauses_throughout = true;
  } else {
    uneven.add_uneven_work(during, {spell.during, spell.lost(), true});
  }
  return true;
}

}  // namespace collsight
