#include "workflows/trials/run.hpp"

#include <algorithm>
#include <span>

#include "base/output_file.hpp"
#include "launch/interrupt.hpp"
#include "launch/supervisor.hpp"
#include "model/measurements_file.hpp"
#include "probes/writer/leftovers.hpp"
#include "worker/modes/trial.hpp"
#include "workflows/trials/layouts.hpp"

namespace collsight::trials {
namespace {

namespace fs = std::filesystem;

constexpr const char* kJobWorker = "libexec/collsight-jobs/worker.py";

/// In a folder with no plan, only a run that was interrupted as it measured the table has left anything.
void refuse_foreign_files(const TrialFolder& folder) {
  const bool began = exists(folder.logs("table") / "all.log");
  for (const fs::path& entry : fs::directory_iterator(folder.path)) {
    const std::string name = entry.filename();
    const bool of_table = name == "logs" || name == "table" || entry == folder.table();
    if (of_table ? !began : name.size() >= 3 && to_number<unsigned>(name))
      throw Error("{} is not from trials, which would write there; choose another folder with -o",
                  entry.string());
  }
}

launch::Placement place_trials(const TrialFolder& folder, const TrialOptions& options) {
  launch::Wishes wishes{options.backend, options.draw.ranks};
  if (const std::vector<Trial> plan = exists(folder.plan()) ? folder.read_plan() : std::vector<Trial>();
      !plan.empty()) {
    const bool on_nccl = exists(folder.table()) || plan.back().is_job();
    wishes = {on_nccl ? launch::BackendKind::nccl : launch::BackendKind::mpi, plan.front().ranks};
    if (options.backend && options.backend != wishes.backend)
      throw Error("{}: these trials are on {}; leave out --backend", folder.plan().string(),
                  name(*wishes.backend));
  }
  const bool on_mpi = wishes.backend == launch::BackendKind::mpi;
  const launch::Machine machine =
      launch::survey_machine(on_mpi ? launch::Look::no_gpus : launch::Look::for_a_run);
  if (!machine.gpus.empty()) wishes.sharing = launch::Sharing::threads;
  if (options.draw.in_jobs > 0 && (!wishes.sharing || *wishes.ranks % 2 != 0 || *wishes.ranks < 4))
    throw Error("--pytorch needs a GPU, and an even number of ranks from 4 up");
  return launch::place_ranks(wishes, machine, std::nullopt);
}

launch::Work work_logging_to(const fs::path& logs) {
  create_directories(logs);
  return {.variables = {{"COLLSIGHT_LEVEL", "steps"}, {"COLLSIGHT_DIR", std::nullopt}}, .logs = logs};
}

std::string_view framework_of(const Trial& trial) {
  return trial.is_job() ? layout_named(trial.layout).framework : "";
}

void run_in_python(launch::Work& work, std::string_view framework) {
  const std::optional<fs::path> python = launch::find_program("python3");
  if (!python) throw Error("trials in real jobs need a python3 on PATH that has {}", framework);
  work.program = *python;
  work.arguments = {"-B", installed_path(kJobWorker), std::string(framework)};
  work.variables["COLLSIGHT_LEVEL"] = std::nullopt;
  work.variables["NCCL_PROFILER_PLUGIN"] = installed_path(launch::kNcclProbe);
  work.socket_probe = false;
  work.forks_ranks = true;
}

/// Removes what ranks recorded before they failed or were interrupted, and nothing else.
void clear_recording(const fs::path& recording) {
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(recording, absent)) {
    if (file.extension() == ".collsight") remove(file);
  }
}

struct TrialRunner {
  const TrialFolder& folder;
  launch::Placement placement;
  Nanos timeout;
  const TrialListener& listener;

  [[nodiscard]] bool on_mpi() const { return placement.backend == launch::BackendKind::mpi; }

  void write_plan(Draw draw) const {
    if (draw.in_jobs > 0) draw.layouts = runnable_layouts(draw.layouts);
    listener.drawing(placement, draw);
    if (on_mpi() || draw.per_cause + draw.healthy == 0) return folder.write_plan(draw_trials(draw, nullptr));
    launch::Supervisor supervisor(placement, work_logging_to(folder.logs("table")),
                                  {launch::encoded(TableTask{folder.path / "table", folder.table()})},
                                  {timeout});
    if (supervisor.await_end() != JobEnding::finished)
      throw supervisor.failure("the ranks could not measure NCCL's algorithms.");
    const Measurements table = read_measurements(folder.table());
    folder.write_plan(draw_trials(draw, &table));
  }

  /// Runs as many of `left` as one set of processes can, and gives how many that was: at least one.
  [[nodiscard]] std::size_t run_some(std::span<const Trial> left, std::size_t all) const {
    const Trial& first = left.front();
    launch::Work work = work_logging_to(folder.logs(std::to_string(first.number)));
    if (first.is_job()) run_in_python(work, framework_of(first));
    if (on_mpi()) work.variables["COLLSIGHT_DIR"] = folder.recording(first);
    std::vector<Json> tasks;
    // The socket probe, which alone sees MPI's links, keeps to one folder for a process's life.
    for (const Trial& trial : left.first(on_mpi() ? 1 : left.size())) {
      if (framework_of(trial) != framework_of(first)) break;
      clear_recording(folder.recording(trial));
      tasks.push_back(
          launch::encoded(TrialTask{trial_json(trial), folder.recording(trial), folder.times(trial)}));
    }
    launch::Supervisor supervisor(placement, work, tasks, {timeout});
    std::size_t over = 0;
    listener.progress(all - left.size(), all);
    const JobEnding outcome = supervisor.await_end([&] {
      while (over < tasks.size() && exists(folder.times(left[over]))) {
        if (++over < tasks.size()) listener.progress(all - left.size() + over, all);
      }
    });
    if (outcome == JobEnding::interrupted || over == tasks.size()) return tasks.size();
    if (!supervisor.began()) throw supervisor.failure("the ranks could not start.");
    // A planted hang or mismatch may end the ranks after its times. So only a first trial fails for good.
    if (over == 0) listener.failed(first, supervisor.seen());
    return std::max<std::size_t>(over, 1);
  }
};

}  // namespace

void run_trials(const TrialFolder& folder, const TrialOptions& options, const TrialListener& listener) {
  launch::catch_interruptions();
  const Descriptor lock = lock_folder(folder.path, "-o");
  if (!exists(folder.plan())) refuse_foreign_files(folder);
  const TrialRunner runner{folder, place_trials(folder, options), options.timeout, listener};
  if (!exists(folder.plan())) runner.write_plan(options.draw);
  std::vector<Trial> left = folder.read_plan();
  const std::size_t all = left.size();
  std::erase_if(left, [&folder](const Trial& trial) { return exists(folder.times(trial)); });
  for (std::span<const Trial> rest = left; !rest.empty() && launch::interruption() == 0;) {
    const std::size_t over = runner.run_some(rest, all);
    // A real job's ranks end without closing, and so leave megabytes unused.
    for (const Trial& trial : rest.first(over)) record::clear_leftovers(folder.recording(trial));
    rest = rest.subspan(over);
  }
}

}  // namespace collsight::trials
