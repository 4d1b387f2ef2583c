#include "workflows/bench/measure.hpp"

#include <algorithm>
#include <set>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launch/interrupt.hpp"
#include "model/measurements_file.hpp"
#include "trace/recording.hpp"
#include "workflows/bench/choices.hpp"
#include "workflows/bench/feasibility.hpp"
#include "workflows/bench/supervisor.hpp"

namespace collsight::measure {
namespace {

constexpr std::chrono::milliseconds kSeriesLookPeriod{25};

bool times_kernels(const Request& request) {
  return request.placement.backend == launch::BackendKind::nccl &&
         std::ranges::any_of(request.plan.stages, [](const bench::SweepSpec& stage) {
           return stage.method.timing == Timing::kernel;
         });
}

std::string find_cupti(const launch::Placement& placement) {
  if (std::string chosen = launch::variable("COLLSIGHT_CUPTI"); !chosen.empty()) return chosen;
  const launch::Library cupti =
      launch::survey_machine(launch::Look::everything, placement.machine.nccl.path).cupti;
  if (cupti.usable()) return cupti.path;
  throw Error("kernel times need CUPTI: {}; set COLLSIGHT_CUPTI to libcupti.so, or time by events",
              cupti.problem);
}

/// A plan's groups may be far longer than a command line.
std::string plan_as_file(const Request& request, const std::filesystem::path& folder) {
  bench::Plan plan = request.plan;
  plan.measurements = folder / kMeasurementsName;
  plan.progress = folder;
  for (bench::SweepSpec& stage : plan.stages) {
    if (stage.method.timing == Timing::kernel && !times_kernels(request))
      stage.method.timing = Timing::events;
  }
  write_file(folder / "plan", joined(to_arguments(plan), std::string_view("\0", 1)));
  return "plan=" + (folder / "plan").string();
}

launch::Work work_in(const std::filesystem::path& folder, const Request& request) {
  launch::Work work{.program = require_worker(request.placement),
                    .arguments = {plan_as_file(request, folder)},
                    .variables = request.variables,
                    .logs = folder,
                    .socket_probe = std::ranges::count(request.plan.faults, bench::FaultKind::slow_link,
                                                       &bench::Fault::kind) > 0};
  if (work.socket_probe && launch::variable("COLLSIGHT_DIR").empty())
    work.variables.emplace("COLLSIGHT_DIR", folder / "sockets");
  if (request.placement.backend == launch::BackendKind::mpi) return work;

  work.variables.emplace("COLLSIGHT_PROCESS_RANKS", std::to_string(request.ranks_per_process));
  if (times_kernels(request)) work.variables.emplace("COLLSIGHT_CUPTI", find_cupti(request.placement));
  // NCCL has one profiler slot, and it is the user's first.
  if (const std::string own = launch::variable("NCCL_PROFILER_PLUGIN"); !own.empty()) {
    work.variables.emplace("NCCL_PROFILER_PLUGIN", own);
  } else if (request.choices && request.placement.leads() && !request.variables.contains("COLLSIGHT_DIR")) {
    work.variables["COLLSIGHT_DIR"] = folder / "recording";
    work.variables.emplace("COLLSIGHT_LEVEL", "ops");
  } else if (!request.variables.contains("COLLSIGHT_DIR")) {
    work.variables.emplace("NCCL_PROFILER_PLUGIN", std::nullopt);
  }
  return work;
}

void describe_run(const Request& request, Measurements& measurements) {
  std::map<std::string, std::string>& setup = measurements.setup;
  setup["ranks"] = std::to_string(request.ranks());
  // Each series has its own.
  setup.erase("timing");
  std::erase_if(setup, [](const auto& setting) {
    return setting.first == "NCCL_PROFILER_PLUGIN" && launch::variable(setting.first).empty();
  });
  describe_placement(request.placement, request.plan, setup);
  std::set<std::string> hosts;
  for (const RankLocation& location : measurements.locations) hosts.insert(location.host);
  setup["hosts"] = joined(std::vector(hosts.begin(), hosts.end()), ", ");
}

/// Passes on rank 0's measurements as they come.
class Collector {
 public:
  Collector(const Request& request, const std::filesystem::path& folder, const Listener& listener)
      : request_(request), listener_(listener), file_(folder / kMeasurementsName) {}

  void look() {
    const std::size_t known = measurements.series.size();
    if (!file_.read_into(measurements)) return;
    if (!std::exchange(began, true)) {
      describe_run(request_, measurements);
      if (listener_.began) listener_.began(measurements);
    }
    if (listener_.measured)
      std::ranges::for_each(std::span(measurements.series).subspan(known), listener_.measured);
  }

  Measurements measurements;
  bool began = false;

 private:
  const Request& request_;
  const Listener& listener_;
  GrowingMeasurements file_;
};

}  // namespace

void describe_placement(const launch::Placement& placement, const bench::Plan& plan,
                        std::map<std::string, std::string>& setup) {
  setup["backend"] = name(placement.backend);
  if (placement.sharing) setup["share_gpu"] = name(*placement.sharing);
  if (placement.launcher) setup["launcher"] = name(placement.launcher->kind);
  std::vector<std::string> faults;
  std::ranges::transform(plan.faults, std::back_inserter(faults), bench::show_fault);
  if (!faults.empty()) setup["inject"] = joined(faults, " ");
}

std::optional<BenchResult> run(const Request& request, const Listener& listener) {
  const launch::Placement& placement = request.placement;
  require_possible(request);
  if (!placement.leads() && !placement.one_of_many) return std::nullopt;
  launch::catch_interruptions();

  const launch::TemporaryFolder scratch;
  const std::filesystem::path folder = std::filesystem::absolute(scratch.path());
  launch::Job job(placement, work_in(folder, request));
  Supervisor supervisor(request, job, folder, listener);
  Collector collector(request, folder, listener);
  while (launch::interruption() == 0 && supervisor.look()) {
    if (placement.leads()) collector.look();
    std::this_thread::sleep_for(kSeriesLookPeriod);
  }
  job.stop();
  const bool interrupted = launch::interruption() != 0;
  const std::string failure = interrupted ? "" : supervisor.failure();
  if (!placement.leads()) {
    if (!failure.empty()) throw Error("{}{}", failure, supervisor.last_lines());
    return std::nullopt;
  }
  collector.look();
  if (!collector.began && !interrupted)
    throw Error("the ranks could not start: {}{}", failure, supervisor.last_lines());

  if (holds_recording(folder / "recording"))
    add_choices(collector.measurements, read_recording(folder / "recording"));
  return BenchResult{std::move(collector.measurements), failure, interrupted};
}

}  // namespace collsight::measure
