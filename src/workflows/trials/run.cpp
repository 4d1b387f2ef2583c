#include "workflows/trials/run.hpp"

#include <span>
#include <thread>

#include "base/error.hpp"
#include "base/files.hpp"
#include "launch/interrupt.hpp"
#include "launch/job.hpp"
#include "launch/rank_variables.hpp"
#include "model/measurements_file.hpp"

namespace collsight::trials {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

/// Longer than any trial, and than loading NCCL or PyTorch before the first.
constexpr Nanos kLongestTrial = std::chrono::seconds{12};
constexpr Nanos kLongestTorchTrial = std::chrono::seconds{60};
constexpr const char* kTorchWorker = "libexec/collsight-torch-worker.py";

class Runner {
 public:
  Runner(const TrialFolder& folder, const launch::Placement& placement)
      : folder_(folder), placement_(placement) {}

  [[nodiscard]] bool on_mpi() const { return placement_.backend == launch::BackendKind::mpi; }

  Measurements measure_table() {
    launch::Job job(placement_, work({"--table", folder_.path()}, "table"));
    const Clock::time_point deadline = Clock::now() + 3 * kLongestTrial;
    while (!job.ended() && Clock::now() < deadline && launch::interruption() == 0) rest();
    if (!fs::exists(folder_.table()))
      throw Error("the ranks could not measure NCCL's algorithms; see {}", job.log_of(0).string());
    return read_measurements(folder_.table());
  }

  /// Runs as many of `left` as one set of processes can, and gives how many that was: at least one.
  std::size_t run_some(std::span<const Trial> left, const std::function<void(std::size_t)>& progress) {
    const Trial& first = left.front();
    const auto goes_along = [&](const Trial& trial) {
      return trial.in_pytorch == first.in_pytorch && !fs::exists(folder_.recording(trial));
    };
    // The socket probe, which alone sees MPI's links, keeps to one folder for a process's life.
    const std::span<const Trial> batch{
        left.begin(), on_mpi() ? left.begin() + 1 : std::find_if_not(left.begin(), left.end(), goes_along)};
    launch::Work worker =
        work({"--trials", folder_.path(), std::to_string(first.number), std::to_string(batch.size())},
             std::to_string(first.number));
    if (on_mpi()) worker.variables["COLLSIGHT_DIR"] = folder_.recording(first);
    if (first.in_pytorch) {
      launch::Child python(in_python(worker));
      return watch(
          batch, kLongestTorchTrial, [&python] { return python.poll().has_value(); }, progress);
    }
    launch::Job job(placement_, worker);
    return watch(
        batch, kLongestTrial, [&job] { return job.ended(); }, progress);
  }

 private:
  static void rest() { std::this_thread::sleep_for(std::chrono::milliseconds{50}); }

  [[nodiscard]] launch::Work work(std::vector<std::string> arguments, const std::string& label) const {
    const fs::path logs = folder_.path() / "logs" / label;
    fs::create_directories(logs);
    return {installed_path(on_mpi() ? launch::kMpiWorker : launch::kNcclWorker),
            std::move(arguments),
            {{"COLLSIGHT_LEVEL", "steps"}, {"COLLSIGHT_DIR", std::nullopt}},
            logs};
  }

  [[nodiscard]] static launch::Invocation in_python(launch::Work worker) {
    const std::optional<fs::path> python = launch::find_program("python3");
    if (!python) throw Error("--pytorch needs python3 with PyTorch on PATH");
    worker.arguments.front() = installed_path(kTorchWorker);
    worker.variables["NCCL_PROFILER_PLUGIN"] = installed_path(launch::kNcclProbe);
    return {*python, worker.arguments, worker.variables, worker.logs / "all.log"};
  }

  std::size_t watch(std::span<const Trial> batch, Nanos patience, const std::function<bool()>& ended,
                    const std::function<void(std::size_t)>& progress) const {
    std::size_t begun = 0;
    Clock::time_point deadline = Clock::now() + patience;
    for (bool over = false; !over && Clock::now() < deadline && launch::interruption() == 0; rest()) {
      over = ended();
      while (begun < batch.size() && fs::exists(folder_.recording(batch[begun]))) {
        progress(begun++);
        deadline = Clock::now() + patience;
      }
    }
    if (begun == 0 && launch::interruption() == 0) {
      throw Error("the ranks could not start; see {}",
                  (folder_.path() / "logs" / std::to_string(batch.front().number)).string());
    }
    return std::max<std::size_t>(begun, 1);
  }

  const TrialFolder& folder_;
  const launch::Placement& placement_;
};

}  // namespace

void run_trials(const TrialFolder& folder, const Draw& draw, const launch::Placement& placement,
                const std::function<void(std::size_t, std::size_t)>& progress) {
  Runner runner(folder, placement);
  if (!fs::exists(folder.plan())) {
    const std::optional<Measurements> table =
        runner.on_mpi() ? std::nullopt : std::optional(runner.measure_table());
    folder.write_plan(draw_trials(draw, table ? &*table : nullptr));
  }
  const std::vector<Trial> plan = folder.read_plan();
  for (std::size_t at = 0; at < plan.size() && launch::interruption() == 0;) {
    const auto report = [&](std::size_t more) { progress(at + more, plan.size()); };
    at += fs::exists(folder.recording(plan[at])) ? 1 : runner.run_some(std::span(plan).subspan(at), report);
  }
}

}  // namespace collsight::trials
