#include "workflows/trials/trial.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/take_line.hpp"
#include "base/text.hpp"
#include "workflows/trials/layouts.hpp"

namespace collsight::trials {

std::filesystem::path TrialFolder::recording(const Trial& trial) const {
  return path / fmt::format("{:03}", trial.number);
}

void TrialFolder::write_plan(const std::vector<Trial>& trials) const {
  std::string text;
  for (const Trial& trial : trials) text += json_line(trial_json(trial));
  write_file(plan(), text);
}

std::vector<Trial> TrialFolder::read_plan() const {
  constexpr Bytes kLargestPlan = Bytes{64} << 20U;
  const std::string text = read_file(plan(), kLargestPlan);
  std::vector<Trial> trials;
  std::string_view rest = text;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = take_line(rest);
    try {
      if (trimmed(line).empty()) continue;
      if (const Trial& trial = trials.emplace_back(trial_from(parse_json(line))); trial.is_job())
        layout_named(trial.layout);
    } catch (const std::exception& error) {
      throw Error("{}:{}: not a trial: {}", plan().string(), number, printable(error.what()));
    }
  }
  return trials;
}

}  // namespace collsight::trials
