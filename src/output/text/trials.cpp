// The scores of fault trials: the confusion table, and each trial.
#include <fmt/core.h>

#include <map>

#include "base/stats/summary.hpp"
#include "output/text/commands.hpp"

namespace collsight {
namespace {

using trials::Score;

constexpr std::array<std::optional<Cause>, 7> kPlantable{
    Cause::late_rank, Cause::slow_link, Cause::starved_proxy, Cause::poor_algorithm,
    Cause::hang,      Cause::mismatch,  std::nullopt};
constexpr double kLossTolerance = 0.2;

std::optional<Cause> found_cause(const Score& score) {
  return score.findings.empty() ? std::nullopt : std::optional(score.findings.front().cause);
}

std::string_view label_of(std::optional<Cause> cause) { return cause ? name(*cause) : "none"; }

std::string confusion_row(std::optional<Cause> planted, const std::vector<Score>& scores) {
  std::map<std::optional<Cause>, int> found;
  int ran = 0;
  int right = 0;
  std::optional<double> weakest;
  for (const Score& score : scores) {
    if (score.trial.cause != planted || !score.ran) continue;
    ++ran;
    ++found[found_cause(score)];
    right += score.right() ? 1 : 0;
    if (score.right() && score.slowdown)
      weakest = std::min(weakest.value_or(*score.slowdown), *score.slowdown);
  }
  if (ran == 0) return {};
  std::string row = fmt::format("{:<15}", label_of(planted));
  for (const std::optional<Cause> cause : kPlantable)
    row += fmt::format("{:>{}}", found[cause], label_of(cause).size() + 1);
  return row + fmt::format("{:>9}{:>9}\n", fmt::format("{}/{}", right, ran),
                           weakest ? fmt::format("{:.0f}%", 100 * *weakest) : "");
}

std::string show_miss(const Score& score) {
  const auto show = [](std::optional<Cause> cause, std::optional<int> rank) {
    return std::string(label_of(cause)) + (rank ? fmt::format(" of rank {}", *rank) : "");
  };
  if (!score.ran) return fmt::format("Trial {:03} did not run to its end.\n", score.trial.number);
  return fmt::format(
      "Trial {:03}: planted {}{}, found {}.\n", score.trial.number, show(score.trial.cause, score.trial.rank),
      score.slowdown ? fmt::format(" ({:.0f}% slower)", 100 * *score.slowdown) : "",
      show(found_cause(score), score.findings.empty() ? std::nullopt : score.findings.front().rank()));
}

}  // namespace

std::string trials_text(const std::vector<Score>& scores) {
  std::string text = fmt::format("{:<15}", "planted \\ found");
  for (const std::optional<Cause> cause : kPlantable) text += fmt::format(" {}", label_of(cause));
  text += fmt::format("{:>9}{:>9}\n", "right", "weakest");
  for (const std::optional<Cause> planted : kPlantable) text += confusion_row(planted, scores);

  std::array<int, 2> ran{};
  std::array<int, 2> right{};
  int with_extra = 0;
  std::vector<double> errors;
  std::string misses;
  for (const Score& score : scores) {
    ran.at(score.trial.cause ? 1 : 0) += score.ran ? 1 : 0;
    right.at(score.trial.cause ? 1 : 0) += score.right() ? 1 : 0;
    with_extra += score.findings.size() > 1 ? 1 : 0;
    if (const std::optional<double> error = score.lost_error()) errors.push_back(std::abs(*error));
    if (!score.right()) misses += show_miss(score);
  }
  text += fmt::format(
      "\nRight cause and rank in {} of {} faults; no finding in {} of {} healthy runs. Runs with a second "
      "finding: {}.\n",
      right[1], ran[1], right[0], ran[0], with_extra);
  if (!errors.empty()) {
    text += fmt::format(
        "Time lost is within {:.0f}% of the measured slow-down in {} of {}; the median error is {:.0f}%.\n",
        100 * kLossTolerance,
        std::count_if(errors.begin(), errors.end(), [](double error) { return error <= kLossTolerance; }),
        errors.size(), 100 * median(errors));
  }
  return text + misses;
}

}  // namespace collsight
