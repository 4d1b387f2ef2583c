#include <fmt/core.h>

#include "base/plain_word.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"
#include "output/text/bench.hpp"
#include "output/text/cost_tables.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

constexpr std::string_view kFilledRow = "{:<15}{:>14}{:>8}{:>5} {:<9}{:>13}{:>8}{:>8}{:>10}{:>10}\n";

std::string round_name(const campaign::CampaignRound& round) {
  return joined(transformed(round.collectives, [](auto each) { return std::string(name(each)); }), " and ");
}

}  // namespace

std::string table_plan_text(const campaign::TablePlan& plan) {
  std::string text = fmt::format("{} for a world of {} on the grid {}.\n", counted(plan.rows(), "row"),
                                 counted(plan.world, "rank"), plan.grid.text());
  for (const campaign::RowBatch& batch : plan.groups) {
    text += fmt::format("  {:>5} devices at tier {}: ranks {}\n", batch.ranks(), batch.tier,
                        show_ranges(batch.members));
  }
  return text;
}

std::string filled_heading() {
  return fmt::format(kFilledRow, "", "message_bytes", "devices", "tier", "dtype", "duration µs", "±",
                     "samples", "overhead", "GB/s");
}

std::string filled_row_text(const campaign::FilledRow& filled) {
  const CostRow& row = filled.row;
  return fmt::format(kFilledRow, name(filled.collective), row.message, row.ranks, row.tier.value_or(0),
                     name(row.type), fmt::format("{:.2f}", row.time_us),
                     filled.error ? fmt::format("{:.1f}%", 100 * *filled.error) : "-", filled.samples,
                     fmt::format("{:.2f}", filled.overhead_us),
                     fmt::format("{:.2f}", algorithm_gbps(row.message, row.time_us)));
}

std::string filled_text(const campaign::Filled& filled, const campaign::TableWishes& wishes) {
  if (!wishes.writes()) return "Nothing was written: give --output-dir or --output-csv.\n";
  return fmt::format("Added {} to {}{}.\n", counted(filled.rows.size(), "row"),
                     printable((wishes.file.empty() ? wishes.folder : wishes.file).string()),
                     filled.known_rows > 0 ? fmt::format(", which had the other {}", filled.known_rows) : "");
}

std::string campaign_text(const campaign::Campaign& campaign) {
  std::string text = fmt::format(
      "A campaign on {} of {}{}.\n", counted(campaign.nodes, "node"), counted(campaign.per_node, "rank"),
      campaign.launcher ? fmt::format(", under {}", name(*campaign.launcher)) : "");
  text += table_plan_text(campaign.plan);
  for (const std::string& note : note_texts(campaign.plan.notes)) text += wrapped(note, "Note: ");
  for (const campaign::CampaignRound& round : campaign.rounds) {
    text += fmt::format("\n{}: {}{}\n  {}\n", round_name(round), counted(round.rows, "row"),
                        round.known_rows > 0 ? fmt::format(", {} of them done", round.known_rows) : "",
                        printable(joined(transformed(round.command, pasteable), " ")));
  }
  return text;
}

std::string round_text(const campaign::CampaignRound& round) {
  if (!round.exit) return fmt::format("{}: done before.\n", round_name(round));
  if (!round.failed()) return fmt::format("{}: done.\n", round_name(round));
  return fmt::format("{}: {} {}, with {} missing; see {}\n", round_name(round),
                     std::filesystem::path(round.command.front()).filename().string(),
                     launch::show_exit(*round.exit), counted(round.missing_rows, "row"),
                     printable(round.log.string()));
}

}  // namespace collsight
