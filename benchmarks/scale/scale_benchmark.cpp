// Runs each command that reads files on a usual input and on one ten times as large, and prints the ratios of
// its CPU time and peak memory. Usage: scale_benchmark [KIND]
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <optional>

#include "base/error.hpp"
#include "base/units.hpp"
#include "inputs.hpp"
#include "support/shell.hpp"

namespace {

using namespace collsight;

constexpr int kGrowth = 10;
constexpr int kRepeats = 3;

struct Cost {
  Nanos time = Nanos::max();
  Bytes memory = 0;
};

/// A child starts with its parent's peak memory, so all work is done in children. Empty if it failed.
std::optional<Cost> cost_of(const std::function<void()>& work) {
  std::fflush(stdout);
  const pid_t child = ::fork();
  if (child == 0) {
    work();
    ::_exit(0);
  }
  int status = 0;
  rusage usage{};
  // A status of 1 is a finding.
  if (child < 0 || ::wait4(child, &status, 0, &usage) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) > 1)
    return std::nullopt;
  const auto time = [](timeval part) {
    return std::chrono::seconds{part.tv_sec} + std::chrono::microseconds{part.tv_usec};
  };
  return Cost{time(usage.ru_utime) + time(usage.ru_stime), static_cast<Bytes>(usage.ru_maxrss) << 10U};
}

Cost least_cost(const test::Scratch& scratch, const std::string& arguments) {
  const std::string command =
      fmt::format("cd '{}' && exec '{}' {} >/dev/null 2>errors", scratch.path().string(),
                  test::built("bin/collsight").string(), arguments);
  Cost least;
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    const std::optional<Cost> cost = cost_of([&command] {
      ::execlp("sh", "sh", "-c", command.c_str(), nullptr);
      ::_exit(2);
    });
    if (!cost) throw Error("collsight {} failed: {}", arguments, scratch.read("errors"));
    if (cost->time < least.time) least = *cost;
    std::filesystem::remove_all(scratch / "out");
  }
  return least;
}

std::vector<Cost> costs_of(const scale::Kind& kind, int count) {
  const test::Scratch scratch;
  scale::write_cost_table(scratch / "all_reduce.csv", 400);
  if (!cost_of([&] { kind.write(scratch / "in", count); })) throw Error("cannot write the input");
  std::vector<Cost> costs;
  for (const std::string& command : kind.commands) costs.push_back(least_cost(scratch, command));
  return costs;
}

}  // namespace

int main(int argc, char** argv) try {
  for (const scale::Kind& kind : scale::kinds()) {
    if (argc > 1 && kind.name != argv[1]) continue;
    fmt::print("{}: {} {}, and {}\n", kind.name, kind.usual, kind.unit, kGrowth * kind.usual);
    const std::vector<Cost> usual = costs_of(kind, kind.usual);
    const std::vector<Cost> large = costs_of(kind, kGrowth * kind.usual);
    for (std::size_t at = 0; at < usual.size(); ++at) {
      fmt::print("  {:<36.36}{:>9} x {:<6.1f}{:>9} x {:.1f}\n", kind.commands[at], show_time(usual[at].time),
                 share(large[at].time, usual[at].time), show_bytes(usual[at].memory),
                 static_cast<double>(large[at].memory) / static_cast<double>(usual[at].memory));
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
