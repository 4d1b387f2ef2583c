// compare_benchmark FOLDER...
// Each folder holds repeats of one real run. Draws disjoint sides from them, and counts how often `compare`
// sees a change where none was made, and how often it finds B slower once B's times are raised by 10%.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <random>

#include "analysis/compare/compare.hpp"
#include "import/import.hpp"
#include "model/measurements_file.hpp"

namespace collsight::compare {
namespace {

constexpr int kDraws = 1000;
constexpr double kSlowDown = 1.1;

using Repeats = std::vector<ComparedRun>;

Repeats read_repeats(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths{std::filesystem::directory_iterator(folder), {}};
  std::ranges::sort(paths);
  Repeats repeats;
  for (const std::filesystem::path& path : paths) {
    repeats.push_back(
        {holds_measurements(path) ? read_measurements(path) : import_files({&path, 1}).measurements.value()});
  }
  return repeats;
}

void measure(const std::vector<Repeats>& folders, std::size_t in_a, std::size_t in_b) {
  std::vector<const Repeats*> enough;
  for (const Repeats& repeats : folders) {
    if (repeats.size() >= in_a + in_b) enough.push_back(&repeats);
  }
  if (enough.empty()) return;
  std::mt19937 random(1);
  std::array<double, 5> sums{};
  auto& [alarms, flagged, cases, unjudged, found] = sums;
  for (int draw = 0; draw < kDraws; ++draw) {
    Repeats drawn;
    std::ranges::sample(*enough[random() % enough.size()], std::back_inserter(drawn),
                        static_cast<int>(in_a + in_b), random);
    std::ranges::shuffle(drawn, random);
    const std::span a = std::span(drawn).first(in_a);
    const std::span b = std::span(drawn).subspan(in_a);

    const Comparison repeat = compare(a, b);
    const auto changed =
        static_cast<double>(repeat.count(Direction::slower) + repeat.count(Direction::faster));
    alarms += changed > 0 ? 1 : 0;
    flagged += changed;
    cases += changed + static_cast<double>(repeat.count(Direction::same));
    unjudged += static_cast<double>(repeat.count(Direction::unjudged));
    for (ComparedRun& run : b) {
      for (Series& series : run.measurements.series) {
        for (double& time : series.times_us) time *= kSlowDown;
      }
    }
    found += compare(a, b).count(Direction::slower) > repeat.count(Direction::slower) ? 1 : 0;
  }
  if (unjudged > cases) {
    fmt::print("{} against {}: noise cannot be judged\n", in_a, in_b);
    return;
  }
  fmt::print("{} against {}: an alarm in {:.1f}% of comparisons and {:.1f}% of cases; 10% found in {:.1f}%\n",
             in_a, in_b, 100 * alarms / kDraws, 100 * flagged / cases, 100 * found / kDraws);
}

}  // namespace
}  // namespace collsight::compare

int main(int argc, char** argv) try {
  using namespace collsight::compare;
  std::vector<Repeats> folders;
  for (const char* folder : std::span(argv + 1, argv + argc)) folders.push_back(read_repeats(folder));
  for (const auto& [in_a, in_b] : {std::pair{1U, 1U}, {2U, 2U}, {3U, 1U}, {3U, 3U}, {5U, 5U}})
    measure(folders, in_a, in_b);
  return folders.empty() ? 2 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
