// What one decision of a tuner plugin costs, through the entry point that NCCL calls.
//   tuner_benchmark [OTHER-PLUGIN.so...]
#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <random>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/stats/summary.hpp"
#include "model/rules/index.hpp"
#include "model/rules/rule_file.hpp"
#include "probes/tuner/interface.hpp"

namespace collsight {
namespace {

using Questions = std::vector<rules::Question>;

constexpr Bytes kSizesRuled = Bytes{1} << 32U;
constexpr std::size_t kQuestions = 1 << 16;
constexpr std::size_t kSizesOfAJob = 36;

/// Ranges side by side, as tuning gives them, for each collective in turn.
std::string rule_text(std::size_t count) {
  const std::size_t each = count / rules::kCollectives;
  std::string text;
  for (std::size_t at = 0; at < count; ++at) {
    const Bytes least = kSizesRuled / each * (at % each);
    text += rules::show_rule({{static_cast<Collective>(at / each), 2, 16},
                              {least, least + kSizesRuled / each - 1},
                              rules::Choice::of_pair(static_cast<int>(at % 6))}) +
            '\n';
  }
  return text;
}

/// In random order, from `distinct` different ones.
Questions draw_questions(std::size_t distinct, std::mt19937_64& dice) {
  Questions pool(distinct);
  for (rules::Question& question : pool)
    question = {static_cast<Collective>(dice() % rules::kCollectives), dice() % kSizesRuled};
  Questions questions(kQuestions);
  for (rules::Question& question : questions) question = pool[dice() % distinct];
  return questions;
}

/// With no logger, which spares NVIDIA's plugin a call for each rule.
double nanoseconds_each(const tuner::TunerV6& plugin, const Questions& questions) {
  void* context = nullptr;
  if (plugin.init(&context, 1, 16, 2, nullptr, nullptr, nullptr) != 0)
    throw Error("{} does not start", plugin.name);
  std::array<float, 21> costs{};
  std::vector<double> times;
  std::size_t next = 0;
  for (std::size_t calls = 1000; times.size() < 15;) {
    costs.fill(5);
    const auto began = std::chrono::steady_clock::now();
    for (std::size_t call = 0; call < calls; ++call) {
      const rules::Question& question = questions[next++ % kQuestions];
      int channels = 0;
      plugin.decide(context, static_cast<int>(question.collective), question.size, 1, costs.data(), 7, 3, 0,
                    &channels);
    }
    const Nanos took = std::chrono::steady_clock::now() - began;
    if (std::ranges::count(costs, 0.0F) == 0) throw Error("{} did not choose", plugin.name);
    if (took < std::chrono::milliseconds{10}) {
      calls *= 2;
    } else {
      times.push_back(static_cast<double>(took.count()) / static_cast<double>(calls));
    }
  }
  plugin.finalize(context);
  return median(times);
}

void compare_plugins(const std::vector<std::string>& paths) {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "rules.conf";
  ::setenv("NCCL_TUNER_CONFIG_FILE", file.c_str(), 1);
  std::mt19937_64 dice(std::random_device{}());
  const Questions usual = draw_questions(kSizesOfAJob, dice);
  const Questions random = draw_questions(kQuestions, dice);
  fmt::print("{:>7} {:>14} {:>14}\n", "rules", "36 sizes, ns", "random, ns");
  for (const std::size_t count : {10U, 100U, 1000U, 10'000U, 100'000U}) {
    write_file(file, rule_text(count));
    for (const std::string& path : paths) {
      void* library = ::dlopen(path.c_str(), RTLD_NOW);
      const auto* plugin = static_cast<const tuner::TunerV6*>(
          library != nullptr ? ::dlsym(library, "ncclTunerPlugin_v6") : nullptr);
      if (plugin == nullptr) throw Error("{}", ::dlerror());
      fmt::print("{:7} {:14.1f} {:14.1f}  {}\n", count, nanoseconds_each(*plugin, usual),
                 nanoseconds_each(*plugin, random), plugin->name);
    }
  }
}

}  // namespace
}  // namespace collsight

int main(int argc, char** argv) {
  try {
    std::vector<std::string> paths(argv, argv + argc);
    paths[0] = collsight::installed_path("lib/libnccl-tuner-collsight.so");
    collsight::compare_plugins(paths);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
