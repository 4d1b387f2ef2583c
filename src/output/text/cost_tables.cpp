#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "output/text/cost_tables.hpp"
#include "output/text/wrapped.hpp"

namespace collsight {
namespace {

constexpr std::string_view kFilledRow = "{:<15}{:>14}{:>8}{:>5} {:<9}{:>13}{:>8}{:>8}{:>10}{:>10}\n";

std::string pasteable_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_=./,:+%@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : printable(word))
    quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return quoted + "'";
}

std::string round_name(const campaign::CampaignRound& round) {
  std::vector<std::string> names;
  names.reserve(round.collectives.size());
  for (const Collective collective : round.collectives) names.emplace_back(name(collective));
  return joined(names, " and ");
}

}  // namespace

std::string table_plan_text(const campaign::TablePlan& plan) {
  std::string text = fmt::format("{} for a world of {} on the grid {}.\n", counted(plan.rows(), "row"),
                                 counted(plan.world, "rank"), plan.grid.text());
  std::set<std::pair<int, int>> shown;
  for (const campaign::RowBatch& batch : plan.batches) {
    if (!shown.emplace(batch.ranks(), batch.tier).second) continue;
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
  for (const std::string& note : campaign.plan.notes) text += wrapped(note, "Note: ");
  for (const campaign::CampaignRound& round : campaign.rounds) {
    std::vector<std::string> words;
    std::ranges::transform(round.command, std::back_inserter(words), pasteable_word);
    text += fmt::format("\n{}: {}{}\n  {}\n", round_name(round), counted(round.rows, "row"),
                        round.known_rows > 0 ? fmt::format(", {} of them done", round.known_rows) : "",
                        joined(words, " "));
  }
  return text;
}

std::string round_text(const campaign::CampaignRound& round, const campaign::RoundResult& result) {
  if (!result.exit) return fmt::format("{}: done before.\n", round_name(round));
  if (!result.failed()) return fmt::format("{}: done.\n", round_name(round));
  return fmt::format("{}: {} {}, with {} missing; see {}\n", round_name(round),
                     std::filesystem::path(round.command.front()).filename().string(),
                     launch::show_exit(*result.exit), counted(result.missing_rows, "row"),
                     printable(round.log.string()));
}

}  // namespace collsight
