// `collsight tune FILE` against NVIDIA's optimize_config.py on the same files: time and memory, and the
// quality of the rules on noisy samples whose true times are known.
//   tune_benchmark speed|noise [SCRIPT [SEED]]
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "analysis/tune/noisy_sweep.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/stats/summary.hpp"
#include "base/text.hpp"
#include "model/rules/rule_file.hpp"

namespace collsight {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

struct Cost {
  double seconds = 0;
  double mebibytes = 0;
  std::vector<rules::Rule> rules;
};

/// Runs `command` on the table. The script's lines for the default are no rules, and do not parse as any.
Cost run_on(const fs::path& table, Words command) {
  const fs::path output = table.parent_path() / "rules.conf";
  fs::remove(output);
  command.insert(command.end(), {table, "-o", output});
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const auto began = std::chrono::steady_clock::now();
  const pid_t child = ::fork();
  if (child == 0) {
    const int nowhere = ::open("/dev/null", O_WRONLY);
    ::dup2(nowhere, STDOUT_FILENO);
    ::dup2(nowhere, STDERR_FILENO);
    ::execvp(arguments[0], arguments.data());
    ::_exit(127);
  }
  int status = 0;
  rusage usage{};
  if (::wait4(child, &status, 0, &usage) < 0 || status != 0) throw Error("failed: {}", joined(command, " "));
  return {to_seconds(std::chrono::steady_clock::now() - began), static_cast<double>(usage.ru_maxrss) / 1024,
          rules::parse_rules(read_file(output, rules::kLargestRuleFile)).rules};
}

/// Rows in no order, over five collectives, four topologies and 42 candidates. It streams them, because a
/// child's peak memory starts from this process's.
void write_table(const fs::path& path, int rows, int sizes, std::uint64_t seed) {
  std::mt19937_64 dice(seed);
  std::lognormal_distribution noise(0.0, 0.05);
  std::ofstream file(path);
  file << "collective,size_bytes,algorithm,protocol,channels,nodes,ranks,pipeOps,regBuff,bandwidth_gbps,"
          "latency_us\n";
  for (int row = 0; row < rows; ++row) {
    const int step = row % sizes;
    const Bytes size = sizes <= 30 ? Bytes{8} << step : Bytes{4096} * static_cast<Bytes>(step + 1);
    const int pair = static_cast<int>(dice() % 21);
    const int nodes = sizes <= 30 ? 1 << dice() % 4 : 1;
    const rules::Choice choice = rules::Choice::of_pair(pair);
    const double time_us = (10 + pair + static_cast<double>(size) / (2e4 + 2e3 * pair)) * noise(dice);
    file << fmt::format("{},{},{},{},{},{},{},-1,-1,{:.4g},{:.3f}\n",
                        rules::word(static_cast<Collective>(dice() % 5)), size, rules::word(choice.algorithm),
                        rules::word(choice.protocol), 4 << dice() % 2, nodes, 8 * nodes,
                        static_cast<double>(size) / time_us / 1e3, time_us);
  }
}

Words own_command(const char* strategy) {
  return {installed_path("bin/collsight"), "tune", "--strategy", strategy};
}

void compare_speed(const fs::path& table, const std::string& script, std::uint64_t seed) {
  for (const auto& [rows, sizes] : {std::pair{1'000'000, 24}, {30'000, 2000}, {300'000, 20'000}}) {
    write_table(table, rows, sizes, seed);
    fmt::print("{} rows, {} sizes\n", rows, sizes);
    std::optional<Cost> peer;
    // The script's time grows with the square of the sizes, so the last table would take it half an hour.
    if (!script.empty() && sizes <= 2000) {
      peer = run_on(table, {"python3", script});
      fmt::print("  script  {:7.3f} s {:6.1f} MiB\n", peer->seconds, peer->mebibytes);
    }
    for (const char* strategy : {"best", "robust"}) {
      std::vector<double> times(5);
      Cost own;
      for (double& time : times) time = (own = run_on(table, own_command(strategy))).seconds;
      fmt::print("  {:7} {:7.3f} s {:6.1f} MiB", strategy, median(times), own.mebibytes);
      if (peer) {
        fmt::print(
            "  {:.0f} times as fast, {:.0f}% of the memory, {} rules{}", peer->seconds / median(times),
            100 * own.mebibytes / peer->mebibytes, own.rules.size(),
            rules::digest(own.rules) == rules::digest(peer->rules) ? ", the same as the script's" : "");
      }
      fmt::print("\n");
    }
  }
}

void compare_on_noise(const fs::path& table, const std::string& script, std::uint64_t seed) {
  using enum test::Mistakes;
  fmt::print("{:20} {:>10} {:>10} {:>12}\n", "", "2% worse", "gain kept", "rules/true");
  for (const auto& [mistakes, label] :
       {std::pair{stretches, "stretches"}, {model, "model"}, {steps, "steps"}, {scattered, "scattered"}}) {
    const test::NoisySweep sweep(mistakes, 300, 0.05, seed);
    write_file(table, sweep.csv());
    const auto show = [&, label = label](const char* who, const Words& command) {
      const test::RuleScore score = sweep.score(run_on(table, command).rules);
      fmt::print("{:10} {:9} {:9.2f}% {:9.1f}% {:12.2f}\n", label, who, 100 * score.worse_share,
                 100 * score.gain_kept, score.rules_ratio);
    };
    if (!script.empty()) show("script", {"python3", script});
    show("collsight", own_command("robust"));
  }
}

}  // namespace
}  // namespace collsight

int main(int argc, char** argv) {
  using namespace collsight;
  const Words words(argv + 1, argv + argc);
  try {
    if (words.empty() || (words[0] != "speed" && words[0] != "noise"))
      throw Error("usage: tune_benchmark speed|noise [SCRIPT [SEED]]");
    const std::uint64_t seed = words.size() > 2 ? std::stoull(words[2]) : std::random_device{}();
    fmt::print("seed {}\n", seed);
    const TemporaryFolder folder;
    (words[0] == "speed" ? compare_speed : compare_on_noise)(folder.path() / "sweep.csv",
                                                             words.size() > 1 ? words[1] : "", seed);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
