// How much each profiler plugin slows a real all-reduce. Short blocks take turns in a shuffled order, and
// each is compared with the unprofiled block of its own round, so that drift in the machine cancels.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <list>
#include <random>

#include "base/error.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "gpu_ranks.hpp"
#include "probes/format/level.hpp"
#include "switchboard.hpp"

namespace collsight::benchmark {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* kUsage =
    "usage: profiler-slowdown [--direct] LIBNCCL BYTES SECONDS [NAME=PLUGIN[,VARIABLE=VALUE]...]...";
/// Long enough to hide its ends and to use up the burst that stamps allow, and short enough for many rounds.
constexpr Nanos kBlock = 8ms;

constexpr std::array kOverSockets{Pattern{"back to back"},
                                  Pattern{.name = "waiting for each", .wait_for_each = true}};
constexpr std::array kOnDirectPath{Pattern{"after each 1 ms kernel", 1ms}, Pattern{"back to back"},
                                   Pattern{"in a graph, after each 40 us kernel", 40us, true},
                                   Pattern{"in a graph, back to back", 0us, true}};

struct Arm {
  std::string name;
  std::optional<std::size_t> line;
  std::vector<double> times_us;
  std::vector<double> cores;
  std::uint64_t collectives = 0;
};

double cpu_us() { return static_cast<double>(std::clock()) * 1e6 / CLOCKS_PER_SEC; }

void take_turns(GpuRanks& ranks, std::vector<Arm>& arms, const Pattern& pattern, int count, Nanos duration) {
  std::mt19937 random(std::random_device{}());
  std::vector<Arm*> order;
  for (Arm& arm : arms) {
    order.push_back(&arm);
    arm.times_us.clear();
    arm.cores.clear();
  }
  const auto end = Clock::now() + duration;
  do {
    std::ranges::shuffle(order, random);
    for (Arm* arm : order) {
      const bool kernel_events = switchboard::choose(arm->line);
      const auto start = Clock::now();
      const double cpu_before = cpu_us();
      arm->times_us.push_back(to_us(ranks.time_all_reduces(pattern, count, arm, kernel_events)) / count);
      arm->cores.push_back((cpu_us() - cpu_before) / to_us(Clock::now() - start));
      arm->collectives += 2 * static_cast<std::uint64_t>(count);
    }
  } while (Clock::now() < end);
  switchboard::choose(std::nullopt);
}

void print_slowdowns(const std::vector<Arm>& arms) {
  const std::vector<double>& plain = arms.front().times_us;
  for (const Arm& arm : arms) {
    fmt::print("  {:<12}{:9.2f} us{:5.1f} cores", arm.name, median(arm.times_us), median(arm.cores));
    if (&arm != &arms.front()) {
      std::vector<double> percent;
      for (std::size_t round = 0; round < plain.size(); ++round) {
        percent.push_back(100 * (arm.times_us[round] / plain[round] - 1));
      }
      const Interval interval = median_interval(percent);
      fmt::print("  {:+6.2f}%  (95%: {:+.2f} to {:+.2f})", median(percent), interval.low, interval.high);
    }
    fmt::print("\n");
  }
}

void compare_slowdowns(std::span<const std::string> words) {
  const bool direct = !words.empty() && words.front() == "--direct";
  words = words.subspan(direct ? 1 : 0);
  const std::optional<double> seconds = words.size() >= 3 ? to_number<double>(words[2]) : std::nullopt;
  if (!seconds || !(*seconds >= 1)) throw Error("{}", kUsage);
  const Bytes size = parse_bytes(words[1]);
  std::list<Contender> contenders;
  for (const std::string_view level : format::kLevelNames)
    contenders.emplace_back(collsight_at(std::string(level)));
  for (const std::string& description : words.subspan(3)) contenders.emplace_back(description);

  // The second unprofiled arm shows what the method gives where there is no difference.
  std::vector<Arm> arms{{"none"}, {"none again"}};
  {
    GpuRanks ranks(words[0], direct, size);
    for (const Contender& contender : contenders)
      arms.push_back({contender.name(), switchboard::connect(contender)});
    const std::span<const Pattern> patterns = direct ? std::span<const Pattern>(kOnDirectPath) : kOverSockets;
    for (const Pattern& pattern : patterns) {
      take_turns(ranks, arms, pattern, GpuRanks::kInGraph, 300ms);
      const int unit = pattern.in_graph ? GpuRanks::kInGraph : 1;
      const int count =
          unit * std::max(4, static_cast<int>(to_us(kBlock) / median(arms.front().times_us)) / unit);
      take_turns(ranks, arms, pattern, count, from_us(*seconds * 1e6) / std::ssize(patterns));
      fmt::print("{} all-reduce on {}, {}: {} rounds of {}\n", show_bytes(size),
                 counted(static_cast<std::size_t>(switchboard::channels()), "channel"), pattern.name,
                 arms.front().times_us.size(), count);
      print_slowdowns(arms);
      std::fflush(stdout);
    }
  }
  fmt::print("Output per collective and rank\n");
  for (std::size_t line = 0; Contender & contender : contenders) {
    contender.finish(switchboard::contexts_of(line++));
    const std::uint64_t parts = arms.back().collectives * GpuRanks::kRanks;
    fmt::print("  {:<12}{:9.1f} B\n", contender.name(),
               static_cast<double>(contender.output_bytes()) / static_cast<double>(parts));
  }
}

}  // namespace
}  // namespace collsight::benchmark

int main(int argc, char** argv) try {
  collsight::benchmark::compare_slowdowns(std::vector<std::string>(argv + 1, argv + argc));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "profiler-slowdown: %s\n", error.what());
  return 2;
}
