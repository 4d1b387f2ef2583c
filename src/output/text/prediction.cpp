// What `predict` found, in words: one collective's time, or a recorded job's cost.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/transformed.hpp"
#include "output/text/choice_words.hpp"
#include "output/text/commands.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

constexpr std::size_t kCostItemsShown = 14;

/// An extrapolation can pass what `Nanos` holds.
std::string show_priced_us(double us) {
  constexpr double kLongestUs = 1e15;
  return us < kLongestUs ? show_time(from_us(us)) : fmt::format("{:.3g} s", us / 1e6);
}

std::string knot_text(const predict::Knot& knot) {
  return fmt::format("{} ({})", show_bytes(knot.size),
                     known_words({show_priced_us(knot.time_us), name_if_known(knot.algorithm),
                                  name_if_known(knot.protocol)}));
}

std::string size_basis_text(const predict::Estimate& estimate) {
  if (!estimate.above)
    return "Extrapolated in size: the table ends at " + knot_text(estimate.below.value()) + ".";
  if (!estimate.below) return "Extrapolated in size: the table begins at " + knot_text(*estimate.above) + ".";
  if (estimate.below->size == estimate.above->size)
    return "The table has " + knot_text(*estimate.below) + ".";
  return fmt::format(
      "Between {} and {}.{}", knot_text(*estimate.below), knot_text(*estimate.above),
      estimate.at_step ? " NCCL changes its choice somewhere between; the interval covers both." : "");
}

std::string item_sizes(const predict::CostItem& item) {
  return item.smallest == item.largest ? show_bytes(item.largest) : "to " + show_bytes(item.largest);
}

std::string cost_headline(const predict::WorkloadCost& cost) {
  const predict::CostItem& worst = cost.items.front();
  if (worst.slower) {
    return fmt::format(
        "The job ran slower than the table. Worst: {} of {} on {} took {:.1f} times as long, {} more in all.",
        name(worst.collective), show_bytes(worst.largest), counted(worst.ranks, "rank"),
        worst.ratio.value_or(0), show_priced_us(worst.excess_us));
  }
  const bool judged = std::ranges::any_of(cost.items, &predict::CostItem::judged);
  return judged ? "Nothing that could be judged ran slower than the table, beyond its error."
                : "Cannot tell whether the job ran slower than the table: that takes 6 timed calls of a size "
                  "and a number of ranks that the table covers.";
}

std::string cost_note_text(const predict::CostNote& note) {
  const auto not_priced = [&note](std::string_view reason) {
    return fmt::format("Not priced: {} of {}; {}.", counted(note.calls, "call"), name(note.unpriced.value()),
                       reason);
  };
  switch (note.code) {
    using enum predict::CostNote::Code;
    case other_type:
      return fmt::format("Calls in {} are priced as {} of the same size.", note.type, note.priced_as);
    case tier_guessed:
      return "The table has several tiers: communicators on one host took the innermost, and others the "
             "outermost. --grid-shape gives each its own.";
    case not_in_table:
      return not_priced(note.refusal);
    case size_unknown:
      return not_priced("their size is unknown");
    case lone_message:
      return not_priced("a table has no time for one message");
    case untimed:
      return "No collective was timed after the first of its kind, so none is compared.";
    case ranks_missing:
      return "Some ranks were not recorded, so measured times include any wait for them.";
  }
  return {};
}

}  // namespace

std::vector<std::string> cost_notes(const predict::WorkloadCost& cost) {
  return transformed(cost.notes, cost_note_text);
}

std::string prediction_text(const predict::Prediction& prediction) {
  const auto& [query, estimate, beyond_ranks, from_ranks] = prediction;
  std::string text = fmt::format("{} of {}", name(query.collective), show_bytes(query.size));
  if (query.type) text += fmt::format(" in {}", name(*query.type));
  if (query.ranks) text += " on " + counted(*query.ranks, "rank");
  if (query.tier) text += fmt::format(" at tier {}", *query.tier);
  text += fmt::format("{}: {} (90%: {} to {})\n", query.in_place ? ", in place" : "",
                      show_priced_us(estimate.time_us), show_priced_us(estimate.low_us),
                      show_priced_us(estimate.high_us));
  if (beyond_ranks) {
    text += wrapped(fmt::format("Extrapolated in ranks, from the table's {}{}{}.", from_ranks.front(),
                                from_ranks.size() > 1 ? fmt::format(" and {}", from_ranks.back()) : "",
                                estimate.beyond_sizes ? ", and in size" : ""),
                    "  ");
  } else {
    text += wrapped(size_basis_text(estimate), "  ");
  }
  if (from_ranks.empty()) return text + "  The table does not say how many ranks it is for.\n";
  if (query.ranks > 1) {
    text += fmt::format(
        "  Bus bandwidth: {}.\n",
        show_gbps(bus_gbps(query.collective, query.ranks.value_or(0), query.size, estimate.time_us)));
  }
  return text;
}

std::string cost_text(const predict::WorkloadCost& cost) {
  std::string text = wrapped(cost_headline(cost));
  text += wrapped(fmt::format(
      "By the table, its {} cost the busiest rank {} (90%: {} to {}).{}", counted(cost.priced, "collective"),
      show_priced_us(cost.table_us), show_priced_us(cost.low_us), show_priced_us(cost.high_us),
      cost.ratio ? fmt::format(" Once all ranks had arrived, they took {:.2f} times that.", *cost.ratio)
                 : ""));
  constexpr std::string_view kRow = "  {:<15}{:>12} {:<11}{:>5}{:>8}{:>10}{:>10}{:>7}{:>10}{}\n";
  text += '\n' +
          fmt::format(kRow, "", "size", "type", "ranks", "calls", "table", "measured", "ratio", "in all", "");
  for (const predict::CostItem& item :
       std::span(cost.items).first(std::min(kCostItemsShown, cost.items.size()))) {
    text += fmt::format(kRow, name(item.collective), item_sizes(item), name(item.type), item.ranks,
                        item.calls, show_priced_us(item.table_us / static_cast<double>(item.calls)),
                        item.measured_us ? show_priced_us(*item.measured_us) : "-",
                        item.ratio ? fmt::format("{:.2f}", *item.ratio) : "-", show_priced_us(item.table_us),
                        item.slower         ? "  slower"
                        : item.extrapolated ? "  extrapolated"
                                            : "");
  }
  if (cost.items.size() > kCostItemsShown) {
    text += fmt::format("  and {} more; --json has them all\n", cost.items.size() - kCostItemsShown);
  }
  if (!cost.notes.empty()) text += '\n';
  for (const std::string& note : cost_notes(cost)) text += wrapped(note, "Note: ");
  return text;
}

}  // namespace collsight
