#include "workflows/lab/command_run.hpp"

#include "base/error.hpp"
#include "launch/interrupt.hpp"
#include "launch/rank_variables.hpp"
#include "workflows/lab/inventory.hpp"
#include "workflows/lab/pinning.hpp"
#include "workflows/lab/recorded.hpp"

namespace collsight::lab {
namespace {

/// A look through /proc takes a millisecond or so, and a new thread runs unpinned until the next.
constexpr std::chrono::milliseconds kLookForThreads{50};
/// For a launcher to end its ranks on other hosts.
constexpr std::chrono::seconds kTimeToEnd{3};

launch::Invocation invocation_of(const Testbed& testbed, const Replicate& run,
                                 const std::filesystem::path& folder) {
  const Setup& setup = run.setup();
  const bool probed = setup.delay_us || setup.records();
  launch::Variables variables = testbed.enter(setup, probed ? folder / "recording" : "");
  if (probed) variables.merge(launch::socket_probe_variables());
  if (setup.delay_us) variables["COLLSIGHT_SOCKET_DELAY"] = setup.delay_spec();
  variables.insert({{"COLLSIGHT_LAB_CASE", run.of->name},
                    {"COLLSIGHT_LAB_REPLICATE", std::to_string(run.replicate)},
                    {"COLLSIGHT_LAB_FOLDER", folder.string()}});
  const std::string& program = setup.command.front();
  return {program.find('/') == std::string::npos ? launch::find_program(program).value_or(program)
                                                 : std::filesystem::path(program),
          {setup.command.begin() + 1, setup.command.end()},
          variables,
          folder / "command.log"};
}

std::vector<SeenThread> threads_of_descendants(bool with_ranks) {
  std::vector<SeenThread> all;
  for (const int pid : descendants()) {
    const std::optional<int> rank = with_ranks ? launched_rank_of(pid) : std::nullopt;
    for (SeenThread& thread : threads_of(pid)) all.emplace_back(std::move(thread)).rank = rank;
  }
  return all;
}

}  // namespace

RunResult run_command(const Testbed& testbed, const Replicate& run, const std::filesystem::path& folder) {
  using Clock = std::chrono::steady_clock;
  const Setup& setup = run.setup();
  const launch::Invocation invocation = invocation_of(testbed, run, folder);
  Pinning pinning(setup);
  ThreadInventory inventory(setup);
  const Clock::time_point began = Clock::now();
  launch::Child child(invocation);
  std::optional<Exit> exit;
  while (!(exit = child.wait(std::min<Nanos>(kLookForThreads, setup.look_every)))) {
    if (launch::interruption() != 0 || Clock::now() - began > setup.timeout) {
      child.terminate(kTimeToEnd);
      throw Error("it did not end in {}, its timeout", show_time(setup.timeout));
    }
    if (setup.pin_threads.empty() && !inventory.due()) continue;
    const std::vector<SeenThread> threads = threads_of_descendants(setup.pin_rank.has_value());
    pinning.pin(threads);
    if (inventory.due()) inventory.take(threads);
  }
  Row row{{"total_us", number_text(to_us(Clock::now() - began))}};
  child.stop();
  kill_descendants();
  if (!exit->clean()) throw Error("it {}", launch::show_exit(*exit));
  for (const auto& [name, pattern] : setup.metrics) {
    const std::optional<double> value = read_metric(pattern, invocation.log);
    if (!value) throw Error("it printed no number for the metric {}", name);
    row[name] = fmt::format("{}", *value);
  }
  row.merge(pinning.facts());
  std::optional<Finding> worst;
  row.merge(recorded_facts(folder / "recording", setup, worst));
  return {.measurements = {row}, .threads = inventory.rows(), .worst = worst};
}

}  // namespace collsight::lab
