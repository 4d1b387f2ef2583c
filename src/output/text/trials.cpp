// The scores of fault trials: the confusion table, and each trial.
#include <fmt/core.h>

#include <map>
#include <set>

#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "output/text/commands.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

using trials::Score;

constexpr double kLossTolerance = 0.15;
constexpr double kIterationTolerance = 0.03;

std::optional<Cause> found_cause(const Score& score) {
  return score.findings.empty() ? std::nullopt : std::optional(score.findings.front().cause);
}

std::string_view label_of(std::optional<Cause> cause) { return cause ? name(*cause) : "none"; }

/// Those that were planted or found, and then none.
std::vector<std::optional<Cause>> causes_among(std::span<const Score> scores) {
  std::set<std::optional<Cause>> causes;
  for (const Score& score : scores) causes.insert({score.trial.cause, found_cause(score)});
  causes.erase(std::nullopt);
  std::vector<std::optional<Cause>> listed(causes.begin(), causes.end());
  listed.emplace_back();
  return listed;
}

std::string confusion_row(std::optional<Cause> planted, std::span<const Score> scores,
                          std::span<const std::optional<Cause>> columns) {
  std::map<std::optional<Cause>, int> found;
  int ran = 0;
  int right = 0;
  std::optional<double> weakest;
  for (const Score& score : scores) {
    if (score.trial.cause != planted || !score.ran || score.had_no_effect()) continue;
    ++ran;
    ++found[found_cause(score)];
    right += score.right() ? 1 : 0;
    if (score.right() && score.slowdown)
      weakest = std::min(weakest.value_or(*score.slowdown), *score.slowdown);
  }
  if (ran == 0) return {};
  std::string row = fmt::format("{:<15}", label_of(planted));
  for (const std::optional<Cause> cause : columns)
    row += fmt::format("{:>{}}", found[cause], label_of(cause).size() + 1);
  row += fmt::format("{:>9}", fmt::format("{}/{}", right, ran));
  return row + (weakest ? fmt::format("{:>8.0f}%\n", 100 * *weakest) : "\n");
}

std::string confusion_table(std::span<const Score> scores) {
  const std::vector<std::optional<Cause>> causes = causes_among(scores);
  std::string text = fmt::format("{:<15}", "planted \\ found");
  for (const std::optional<Cause> cause : causes) text += fmt::format(" {}", label_of(cause));
  text += fmt::format("{:>9}{:>9}\n", "right", "weakest");
  for (const std::optional<Cause> planted : causes) text += confusion_row(planted, scores, causes);
  return text;
}

std::string trial_counts(std::span<const Score> scores) {
  const auto count = [scores](auto holds) {
    return std::ranges::count_if(
        scores, [holds](const Score& each) { return each.ran && !each.had_no_effect() && holds(each); });
  };
  return fmt::format(
      "Right cause and ranks in {} of {} faults. Runs that name an innocent rank: {}. Runs with a second "
      "finding: {}.\n"
      "No finding in {} of {} healthy runs, and the verdict `healthy` in {}.\n",
      count([](const Score& each) { return each.trial.cause && each.right(); }),
      count([](const Score& each) { return each.trial.cause.has_value(); }),
      count([](const Score& each) { return !each.innocents().empty(); }),
      count([](const Score& each) { return each.findings.size() > 1; }),
      count([](const Score& each) { return !each.trial.cause && each.right(); }),
      count([](const Score& each) { return !each.trial.cause; }),
      count([](const Score& each) { return !each.trial.cause && each.verdict == Verdict::healthy; }));
}

std::string accuracy_line(std::string_view figure, double tolerance, std::span<const Score> scores,
                          auto error_of) {
  std::vector<double> errors;
  for (const Score& score : scores) {
    if (const std::optional<double> error = std::invoke(error_of, score)) errors.push_back(std::abs(*error));
  }
  if (errors.empty()) return {};
  return fmt::format(
      "{} is within {:.0f}% of the job's own clock in {} of {}; the median error is {:.1f}%.\n", figure,
      100 * tolerance, std::ranges::count_if(errors, [&](double error) { return error <= tolerance; }),
      errors.size(), 100 * median(errors));
}

std::string show_miss(const Score& score) {
  const auto show = [](std::optional<Cause> cause, const std::vector<int>& ranks) {
    return std::string(label_of(cause)) + (ranks.empty() ? "" : " of " + show_ranks(ranks));
  };
  const trials::Trial& trial = score.trial;
  const std::string title =
      fmt::format("Trial {:03}{}", trial.number, trial.is_job() ? " (" + trial.layout + ")" : "");
  if (!score.ran) return title + " did not run to its end.\n";
  if (score.had_no_effect()) return title + " is not counted: its fault did not slow it down.\n";
  if (score.right() && score.innocents().empty()) return {};
  std::vector<std::string> found;
  for (const Finding& finding : score.findings) found.push_back(show(finding.cause, finding.ranks));
  return fmt::format("{}: planted {}{}, found {}.\n", title, show(trial.cause, trial.culprits()),
                     score.slowdown ? fmt::format(" ({:.0f}% slower)", 100 * *score.slowdown) : "",
                     found.empty() ? "none" : joined(found, " and "));
}

std::string scores_section(std::string_view title, std::span<const Score> scores) {
  std::string text = fmt::format("{}\n{}\n{}", title, confusion_table(scores), trial_counts(scores));
  text += accuracy_line("Time lost", kLossTolerance, scores, &Score::lost_error);
  text += accuracy_line("Iteration time", kIterationTolerance, scores, &Score::iteration_error);
  for (const Score& score : scores) text += show_miss(score);
  return text;
}

}  // namespace

std::string trials_text(const std::vector<Score>& scores) {
  std::vector<Score> loops;
  std::vector<Score> jobs;
  for (const Score& score : scores) (score.trial.is_job() ? jobs : loops).push_back(score);
  std::vector<std::string> sections;
  if (!loops.empty() || jobs.empty()) sections.push_back(scores_section("Loops of all-reduces:", loops));
  if (!jobs.empty()) sections.push_back(scores_section("Real jobs:", jobs));
  return joined(sections, "\n");
}

}  // namespace collsight
