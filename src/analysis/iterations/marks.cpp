#include "analysis/iterations/marks.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace collsight {
namespace {

constexpr std::string_view kProfilerStep = "profilerstep";

/// "Iteration 12" and "iteration_13" are both "iteration".
std::string letters_of(const std::string& text) {
  std::string letters = lowered(text);
  std::erase_if(letters, [](unsigned char letter) { return std::isalpha(letter) == 0; });
  return letters;
}

bool names_a_step(std::string_view letters) {
  const auto has = [letters](std::string_view part) { return letters.find(part) != std::string_view::npos; };
  return (has("step") || has("iter")) &&
         std::ranges::none_of(std::array{"optim", "forward", "backward", "micro", "eval", "valid", "load"},
                              has);
}

struct MarkedSteps {
  std::vector<Nanos> starts;
  Nanos end = kUnknownTime;
  std::size_t calls = 0;
};

}  // namespace

std::optional<StepMarks> find_step_marks(const Trace& trace, const Rank& rank, std::span<const Nanos> calls) {
  std::map<std::uint32_t, std::string> letters;
  std::map<std::string, MarkedSteps> by_name;
  for (const GpuActivity& range : rank.activities) {
    if (range.kind != format::Activity::range) continue;
    const auto [own, is_new] = letters.try_emplace(range.name);
    if (is_new) own->second = letters_of(trace.names[range.name]);
    if (!names_a_step(own->second)) continue;
    const auto held =
        std::ranges::lower_bound(calls, range.end) - std::ranges::lower_bound(calls, range.start);
    MarkedSteps& steps = by_name[own->second];
    if (held <= 0 || range.start < steps.end) continue;
    steps.starts.push_back(range.start);
    steps.end = range.end;
    steps.calls += static_cast<std::size_t>(held);
  }
  // One range of NVTX may well be around the whole loop.
  std::erase_if(by_name, [&calls](const auto& each) {
    return each.second.starts.size() < (each.first == kProfilerStep ? 1 : 2) ||
           2 * each.second.calls < calls.size();
  });
  if (by_name.empty()) return std::nullopt;
  auto& [letters_of_best, best] = *std::ranges::max_element(by_name, {}, [](const auto& each) {
    return std::tuple(each.first == kProfilerStep, each.second.calls, -std::ssize(each.second.starts));
  });
  best.starts.push_back(best.end);
  return StepMarks{letters_of_best == kProfilerStep ? LoopSource::profiler_step : LoopSource::nvtx,
                   std::move(best.starts)};
}

}  // namespace collsight
