#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "output/text/tuning.hpp"
#include "output/text/wrapped.hpp"

namespace collsight {
namespace {

using tune::Judged;
using tune::Standing;

constexpr std::size_t kMostRulesListed = 60;

std::string exported_word(const std::string& text) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("/._-+:").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, plain)) return text;
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

std::string show_rule_sizes(const rules::Range& sizes) {
  const std::string least = show_bytes(sizes.least);
  if (sizes.most >= Bytes{1} << 50U) return "from " + least;
  return least == show_bytes(sizes.most) ? least : least + " to " + show_bytes(sizes.most);
}

std::string lined_up_rules(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  // Each byte that does not continue a character.
  const auto width_of = [](const std::string& cell) {
    return static_cast<std::size_t>(
        std::ranges::count_if(cell, [](char letter) { return (letter & 0xc0) != 0x80; }));
  };
  for (const auto& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], width_of(row[at]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t at = 0; at < row.size(); ++at) line += fmt::format("{:{}}  ", row[at], widths[at]);
    text += fmt::format("  {}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
  return text;
}

}  // namespace

std::string show_tuning_gain(const std::optional<Ratio>& gain) {
  if (!gain) return "unknown";
  if (!gain->interval) return fmt::format("{:.2f} ×", gain->value);
  return fmt::format("{:.2f} × ({:.2f} to {:.2f})", gain->value, gain->interval->low, gain->interval->high);
}

std::string show_tuning_scope(const rules::Scope& scope) {
  std::string text(name(scope.collective));
  if (scope.nodes != rules::kAny) text += ", " + counted(static_cast<std::size_t>(scope.nodes), "node");
  if (scope.ranks != rules::kAny) text += ", " + counted(static_cast<std::size_t>(scope.ranks), "rank");
  if (scope.pipe_ops != rules::kAny) text += fmt::format(", pipeOps {}", scope.pipe_ops);
  if (scope.registered != rules::kAny) text += fmt::format(", regBuff {}", scope.registered);
  return text;
}

std::string tuning_headline(const TuningView& view) {
  const std::vector<Judged>& all = view.tuning.rules;
  const auto standing = static_cast<std::size_t>(std::ranges::count_if(all, &Judged::stands));
  const auto untested =
      static_cast<std::size_t>(std::ranges::count(all, Standing::untested, &Judged::standing));
  if (!view.measured) {
    return standing > 0 ? fmt::format("{} from {}.", counted(standing, "rule"), view.subject)
                        : fmt::format("No rule: nothing beats NCCL's default in {}.", view.subject);
  }
  if (view.verification) {
    return fmt::format("{} held, {} did not and {} could not be tried, on {}.", counted(standing, "rule"),
                       all.size() - standing - untested, untested, view.subject);
  }
  if (standing == 0)
    return fmt::format("No rule: none was proven to beat NCCL's default on {}.", view.subject);
  return fmt::format("{} proven faster than NCCL's default on {}.", counted(standing, "rule"), view.subject);
}

std::vector<std::string> tuning_exports(const TuningView& view) {
  std::vector<std::string> lines;
  if (const auto& settings = view.tuning.settings; settings && settings->holds) {
    for (const auto& [name, value] : settings->settings)
      lines.push_back(fmt::format("export {}={}", name, exported_word(value)));
  }
  if (!view.rules_file.empty() && std::ranges::any_of(view.tuning.rules, &Judged::stands)) {
    lines.push_back("export NCCL_TUNER_PLUGIN=" + exported_word(view.plugin));
    lines.push_back("export NCCL_TUNER_CONFIG_FILE=" + exported_word(view.rules_file));
  }
  return lines;
}

std::vector<std::string> tuning_remarks(const tune::Tuning& tuning) {
  std::vector<std::string> remarks;
  if (tuning.settings) {
    std::vector<std::string> values;
    for (const auto& [name, value] : tuning.settings->settings)
      values.push_back(fmt::format("{}={}", name, value));
    remarks.push_back(fmt::format("{}: a gain of {} over fresh starts. {}", joined(values, " "),
                                  show_tuning_gain(tuning.settings->gain),
                                  tuning.settings->holds
                                      ? "The rules' gains come on top of that."
                                      : "That is within the noise or costs some size, so it is dropped."));
  }
  if (const auto& saving = tuning.saving; saving && saving->saved_us > 0) {
    const auto shown = [](double us) { return show_time(from_us(us)); };
    remarks.push_back(
        fmt::format("The workload would save {} ({} to {}) of a rank's {} in these collectives: {:.0f}%. "
                    "It gains less where they overlap with computation.",
                    shown(saving->saved_us), shown(saving->interval_us.low), shown(saving->interval_us.high),
                    shown(saving->collectives_us), 100 * saving->saved_us / saving->collectives_us));
  }
  return remarks;
}

std::vector<std::vector<std::string>> tuning_rows(const TuningView& view, std::size_t most) {
  std::vector<std::vector<std::string>> rows{{"For", "Sizes", "Choice", "Gain (95% interval)"}};
  if (view.measured) rows[0].emplace_back("Proof");
  if (view.verification) rows[0].insert(rows[0].begin(), "Line");
  const std::span<const Judged> all = view.tuning.rules;
  for (const Judged& judged : all.first(std::min(all.size(), most))) {
    const rules::Rule& rule = judged.rule;
    const bool same_ranks = view.measured && !view.verification;
    auto& row = rows.emplace_back(std::vector{
        same_ranks ? std::string(name(rule.scope.collective)) : show_tuning_scope(rule.scope),
        show_rule_sizes(rule.sizes), rules::show_choice(rule.choice), show_tuning_gain(judged.gain)});
    const char* failed = judged.standing == Standing::untested ? "not tried: "
                         : view.verification                   ? "fails: "
                                                               : "dropped: ";
    if (view.measured) row.push_back(judged.stands() ? "holds" : failed + judged.reason);
    if (view.verification) row.insert(row.begin(), std::to_string(rule.line));
  }
  return rows;
}

std::string tuning_text(const TuningView& view) {
  const tune::Tuning& tuning = view.tuning;
  std::string text = wrapped(tuning_headline(view));
  if (!tuning.rules.empty()) text += "\n" + lined_up_rules(tuning_rows(view, kMostRulesListed));
  if (tuning.rules.size() > kMostRulesListed)
    text += fmt::format("  and {} more\n", tuning.rules.size() - kMostRulesListed);
  for (const std::string& remark : tuning_remarks(tuning)) text += "\n" + wrapped(remark);
  if (const std::vector<std::string> exports = tuning_exports(view); !exports.empty()) {
    text += "\nFor a job script, the same on every rank:\n";
    for (const std::string& line : exports) text += "  " + printable(line) + "\n";
  }
  if (!view.report.empty()) text += fmt::format("\nReport: {}\n", printable(view.report.string()));
  return text;
}

}  // namespace collsight
