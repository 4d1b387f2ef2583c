// How much each profiler plugin slows a real all-reduce. Short blocks take turns in a shuffled order, and
// each is compared with the unprofiled block of its own round, so that drift in the machine cancels.
#include <algorithm>
#include <cstdio>
#include <list>
#include <random>

#include "base/error.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "gpu_ranks.hpp"
#include "switchboard.hpp"

namespace collsight::benchmark {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* kUsage =
    "usage: profiler-slowdown LIBNCCL BYTES SECONDS [NAME=PLUGIN[,VARIABLE=VALUE]...]...";
/// Long enough to hide its ends, and short enough for hundreds of rounds.
constexpr Nanos kBlock = 3ms;
constexpr int kFewestInBlock = 4;
constexpr Nanos kWarmUp = 1s;

struct Arm {
  std::string name;
  std::optional<std::size_t> line;
  std::vector<double> times_us;
  std::uint64_t collectives = 0;
};

void take_turns(GpuRanks& ranks, std::vector<Arm>& arms, int count, bool wait_for_each, Nanos duration) {
  std::mt19937 random(std::random_device{}());
  std::vector<Arm*> order;
  for (Arm& arm : arms) order.emplace_back(&arm)->times_us.clear();
  for (const auto end = Clock::now() + duration; Clock::now() < end;) {
    std::ranges::shuffle(order, random);
    for (Arm* arm : order) {
      switchboard::choose(arm->line);
      arm->times_us.push_back(to_us(ranks.time_all_reduces(count, wait_for_each)) / count);
      arm->collectives += static_cast<std::uint64_t>(count + GpuRanks::kLeadIn);
    }
  }
  switchboard::choose(std::nullopt);
}

void print_slowdowns(const std::vector<Arm>& arms) {
  const std::vector<double>& plain = arms.front().times_us;
  for (const Arm& arm : arms) {
    fmt::print("  {:<12}{:9.2f} us", arm.name, median(arm.times_us));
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

void compare_slowdowns(const std::vector<std::string>& words) {
  const std::optional<double> seconds = words.size() >= 3 ? to_number<double>(words[2]) : std::nullopt;
  if (!seconds || !(*seconds >= 1)) throw Error("{}", kUsage);
  const Bytes size = parse_bytes(words[1]);
  std::list<Contender> contenders;
  for (const char* level : {"ops", "kernels", "steps"}) contenders.emplace_back(collsight_at(level));
  for (const std::string& description : std::span(words).subspan(3)) contenders.emplace_back(description);

  // The second unprofiled arm shows what the method gives where there is no difference.
  std::vector<Arm> arms{{"none"}, {"none again"}};
  {
    GpuRanks ranks(words[0], size);
    for (const Contender& contender : contenders)
      arms.push_back({contender.name(), switchboard::connect(contender)});
    take_turns(ranks, arms, 2 * kFewestInBlock, false, kWarmUp);
    const int count =
        std::max(kFewestInBlock, static_cast<int>(to_us(kBlock) / median(arms.front().times_us)));
    for (const bool wait_for_each : {false, true}) {
      take_turns(ranks, arms, count, wait_for_each, from_us(*seconds * 1e6 / 2));
      fmt::print("{} all-reduce on {}, {}: {} rounds of {}\n", show_bytes(size),
                 counted(static_cast<std::size_t>(switchboard::channels()), "channel"),
                 wait_for_each ? "waiting for each" : "back to back", arms.front().times_us.size(), count);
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
  collsight::benchmark::compare_slowdowns({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "profiler-slowdown: %s\n", error.what());
  return 2;
}
