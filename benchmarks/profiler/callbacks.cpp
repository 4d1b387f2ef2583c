// What profiler plugins cost and keep, with no GPU: time, disk, losses at full rate and after SIGKILL,
// memory.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <functional>
#include <list>

#include "all_reduce_events.hpp"
#include "base/error.hpp"
#include "base/stats/summary.hpp"
#include "contender.hpp"
#include "floor.hpp"
#include "trace/segment_reader.hpp"

namespace collsight::benchmark {
namespace {

constexpr int kRounds = 101;
constexpr std::uint64_t kCollectivesInRound = 2000;
constexpr std::uint64_t kCollectivesAtFullRate = 1'000'000;
constexpr std::uint64_t kCollectivesBeforeKill = 10'000;
constexpr std::uint64_t kCallbacksForMemory = 100'000'000;

/// A contender as rank 0 of 2.
struct Driven {
  explicit Driven(const Contender& contender)
      : context(contender.init({.mask = &mask, .id = 1, .nodes = 2, .ranks = 2})),
        events(contender.plugin(), context, mask) {}

  int mask = 0;
  void* context;
  AllReduceEvents events;
};

/// Each measurement has a process to itself, since plugins keep threads and pools.
void in_child(const std::function<void()>& work) {
  std::fflush(stdout);
  const pid_t child = ::fork();
  if (child == 0) {
    try {
      work();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      ::_exit(1);
    }
    std::fflush(stdout);
    ::_exit(0);
  }
  int status = 0;
  if (::waitpid(child, &status, 0) != child || (status != 0 && status != SIGKILL))
    throw Error("a measurement failed");
}

void time_callbacks(std::list<Contender>& contenders, bool worst) {
  struct Timed {
    std::string name;
    AllReduceEvents* events;
    std::vector<double> callback_ns, collective_ns, ratios;
  };
  AllReduceEvents floor(kFloorPlugin, nullptr, nccl::types_of(5));
  std::list<Driven> driven;
  std::vector<Timed> all{{"floor", &floor}};
  for (const Contender& contender : contenders)
    all.push_back({contender.name(), &driven.emplace_back(contender).events});
  for (int round = 0; round < kRounds; ++round) {
    for (Timed& timed : all) {
      const auto start = std::chrono::steady_clock::now();
      const std::uint64_t callbacks = worst ? timed.events->play_starts(10 * kCollectivesInRound)
                                            : timed.events->play(kCollectivesInRound);
      const double ns = 1e3 * to_us(std::chrono::steady_clock::now() - start);
      timed.callback_ns.push_back(ns / static_cast<double>(callbacks));
      timed.collective_ns.push_back(ns / kCollectivesInRound);
      timed.ratios.push_back(timed.callback_ns.back() / all.front().callback_ns.back());
    }
  }
  for (const Timed& timed : all) {
    const Interval interval = median_interval(timed.ratios);
    fmt::print("  {:<12}{:7.1f} ns  {:5.2f} x floor (95%: {:.2f} to {:.2f})", timed.name,
               median(timed.callback_ns), median(timed.ratios), interval.low, interval.high);
    fmt::print("{}\n", worst ? "" : fmt::format("{:7.0f} ns a collective", median(timed.collective_ns)));
  }
}

struct Kept {
  std::uint64_t collectives = 0;
  std::uint64_t records = 0;  ///< Of callbacks, in collsight's files.
};

Kept count_kept(const Contender& contender) {
  Kept kept;
  const std::string marker = contender.setting("COLLECTIVE_MARKER");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(contender.output())) {
    if (is_segment_name(entry.path())) {
      SegmentReader(entry.path()).read_new([&](std::span<const RawRecord> records) {
        for (const RawRecord& record : records) {
          kept.collectives += record.type == format::OpRecord::kType ? 1 : 0;
          kept.records +=
              record.type >= format::CallRecord::kType && record.type <= format::StepRecord::kType ? 1 : 0;
        }
      });
    } else if (entry.is_regular_file()) {
      if (marker.empty())
        throw Error("{}: give COLLECTIVE_MARKER, text on one line of output for each collective",
                    contender.name());
      std::ifstream file(entry.path());
      for (std::string line; std::getline(file, line);)
        kept.collectives += line.find(marker) != std::string::npos ? 1 : 0;
    }
  }
  return kept;
}

void measure_keeping(const std::string& description, std::uint64_t collectives, bool killed) {
  Contender contender(description);
  in_child([&] {
    Driven driven(contender);
    driven.events.play(collectives);
    if (killed) std::raise(SIGKILL);
    contender.finish({driven.context});
  });
  const Kept kept = count_kept(contender);
  const auto each = [&](std::uint64_t total) {
    return static_cast<double>(total) / static_cast<double>(kept.collectives);
  };
  fmt::print("  {:<12}{:8} kept", contender.name(), kept.collectives);
  if (kept.collectives > 0 && !killed) fmt::print("{:8.1f} B each", each(contender.output_bytes()));
  if (kept.records > 0) fmt::print("{:10} records ({:g} each)", kept.records, each(kept.records));
  fmt::print("\n");
}

/// A figure of /proc/self/status. They count mapped pages of files, too.
double status_mib(std::string_view name) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(name)) return std::stod(line.substr(name.size())) / 1024;
  }
  throw Error("/proc/self/status has no {}", name);
}

void measure_memory(const std::string& description) {
  const Contender contender(description);
  in_child([&] {
    const double before = status_mib("VmRSS:");
    Driven driven(contender);
    fmt::print("  {:<12}", contender.name());
    std::uint64_t callbacks = 0;
    for (std::uint64_t quarter = 1; quarter <= 4; ++quarter) {
      double most = 0;
      while (callbacks < kCallbacksForMemory / 4 * quarter) {
        callbacks += driven.events.play(kCollectivesInRound);
        most = std::max(most, status_mib("VmRSS:") - before);
      }
      fmt::print("{:7.1f}", most);
    }
    fmt::print("\n");
  });
}

void compare_callbacks(const std::vector<std::string>& peers) {
  std::vector<std::string> all{collsight_at("ops"), collsight_at("kernels"), collsight_at("steps")};
  all.insert(all.end(), peers.begin(), peers.end());
  {
    std::list<Contender> contenders(all.begin(), all.end());
    fmt::print("Time per callback\n");
    in_child([&] { time_callbacks(contenders, false); });
    std::list<Contender> at_steps;
    at_steps.emplace_back(collsight_at("steps"));
    fmt::print("Where every callback writes a record\n");
    in_child([&] { time_callbacks(at_steps, true); });
  }
  fmt::print("Of {} collectives at full rate\n", kCollectivesAtFullRate);
  for (const std::string& each : all) measure_keeping(each, kCollectivesAtFullRate, false);
  fmt::print("Of {} collectives, then SIGKILL\n", kCollectivesBeforeKill);
  for (const std::string& each : all) measure_keeping(each, kCollectivesBeforeKill, true);
  fmt::print("Most resident MiB in each quarter of {} callbacks\n", kCallbacksForMemory);
  for (const std::string& each : all) measure_memory(each);
}

}  // namespace
}  // namespace collsight::benchmark

int main(int argc, char** argv) try {
  collsight::benchmark::compare_callbacks({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "profiler-callbacks: %s\n", error.what());
  return 2;
}
