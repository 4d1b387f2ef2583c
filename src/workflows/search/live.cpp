#include "workflows/search/live.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "launch/interrupt.hpp"
#include "probes/writer/environment.hpp"
#include "workflows/check/run_folder.hpp"
#include "workflows/search/journal.hpp"
#include "workflows/search/worker_pool.hpp"

namespace collsight::search {
namespace {

namespace fs = std::filesystem;

constexpr Bytes kSmallestTuned = 8;
/// Each is well past the size at which its transport reaches full bandwidth.
constexpr Bytes kLargestTunedOnSharedGpu = Bytes{16} << 20U;
constexpr Bytes kLargestTuned = Bytes{256} << 20U;

launch::Placement place_nccl(const launch::Wishes& wishes, const SettingsGrid& settings) {
  launch::Placement placement = launch::place_ranks(wishes);
  if (placement.backend != launch::BackendKind::nccl) {
    throw Error(
        "--live and --verify need NCCL on a GPU, and here there is only MPI; `collsight tune FILE` makes "
        "rules from measurements taken elsewhere");
  }
  if (settings.variables() > 0 && placement.one_of_many &&
      placement.launcher->kind == launch::LauncherKind::mpirun && launch::variable("NCCL_COMM_ID").empty()) {
    throw Error(
        "trying settings starts the ranks many times, and through mpirun they can meet only once; set "
        "NCCL_COMM_ID=HOST:PORT for all of them, with rank 0's host and a free port");
  }
  return placement;
}

std::vector<Collective> collectives_to_tune(const LiveOptions& options, std::span<const rules::Rule> rules) {
  std::set<Collective> chosen(options.collectives.begin(), options.collectives.end());
  if (chosen.empty()) {
    for (const rules::Rule& rule : rules) chosen.insert(rule.scope.collective);
  }
  if (chosen.empty()) chosen = {Collective::all_reduce, Collective::all_gather, Collective::reduce_scatter};
  return {chosen.rbegin(), chosen.rend()};
}

SearchPlan plan_live(const LiveOptions& options, const launch::Placement& placement,
                     const std::optional<tune::Workload>& workload, std::span<const rules::Rule> rules) {
  SearchPlan plan{.ranks = placement.ranks,
                  .of_workload = workload.has_value(),
                  .settings = options.settings,
                  .budget = options.budget};
  if (workload) {
    std::ranges::copy_if(workload->uses, std::back_inserter(plan.uses), [&options](const tune::Use& use) {
      return (options.collectives.empty() || std::ranges::count(options.collectives, use.collective) > 0) &&
             use.size >= options.smallest.value_or(0) && use.size <= options.largest.value_or(use.size);
    });
    if (plan.uses.empty())
      throw Error("the workload has nothing within --collectives, --min-bytes and --max-bytes");
  } else {
    const Bytes usual = placement.sharing ? kLargestTunedOnSharedGpu : kLargestTuned;
    const Bytes largest = options.largest.value_or(std::max(usual, options.smallest.value_or(0)));
    plan.uses = doubling_uses(collectives_to_tune(options, rules),
                              {options.smallest.value_or(std::min(kSmallestTuned, largest)), largest},
                              placement.ranks);
  }
  const Bytes memory = std::ranges::min(placement.machine.gpus, {}, &launch::Gpu::memory).memory;
  const int sharers = !placement.sharing   ? 1
                      : placement.launcher ? placement.launcher->local_ranks
                                           : placement.ranks;
  if (const Bytes buffers = 2 * static_cast<Bytes>(sharers); plan.largest() > memory / buffers) {
    throw Error("{} buffers of {} do not fit in the GPU's {}; lower --max-bytes", buffers,
                show_bytes(plan.largest()), show_bytes(memory));
  }
  return plan;
}

std::map<std::string, std::string> setup_of(const launch::Placement& placement) {
  std::map<std::string, std::string> setup{{"backend", "nccl"},
                                           {"library", "NCCL " + placement.machine.nccl.version},
                                           {"gpu", placement.machine.gpus.front().name},
                                           {"ranks", std::to_string(placement.ranks)}};
  if (placement.sharing) setup["share_gpu"] = name(*placement.sharing);
  for (const auto& [variable, value] : record::describe_process()) {
    const auto begins = [&own = variable](const char* text) { return own.starts_with(text); };
    const bool no_bearing = std::ranges::any_of(
        std::array{"NCCL_DEBUG", "NCCL_COMM_ID", "NCCL_TUNER_", "NCCL_PROFILER_"}, begins);
    if (begins("NCCL_") && !no_bearing) setup[variable] = value;
  }
  return setup;
}

/// Batches name their settings by number, so the numbers must keep their meaning too.
std::string journal_setting(const std::map<std::string, std::string>& setup, const SettingsGrid& grid) {
  std::vector<std::string> parts;
  const auto add = [&parts](const std::map<std::string, std::string>& values, std::string_view prefix) {
    for (const auto& [name, value] : values) parts.push_back(fmt::format("{}{}={}", prefix, name, value));
  };
  add(setup, "");
  for (std::size_t variable = 0; variable < grid.variables(); ++variable) {
    for (const std::size_t number : grid.along(0, variable)) add(grid.settings(number), "try ");
  }
  return joined(parts, ", ");
}

fs::path make_search_folder(const fs::path& chosen, const launch::Placement& placement) {
  const RunFolder folder = check::choose_run_folder(chosen, placement);
  if (fs::exists(folder.verdict()) ||
      (!fs::exists(folder.ranks()) && (fs::exists(folder.measurements()) || fs::exists(folder.report())))) {
    throw Error("{}: holds another run, which would be replaced; choose another folder with --resume",
                folder.root.string());
  }
  std::error_code error;
  fs::create_directories(folder.ranks(), error);
  if (error)
    throw Error("{}: cannot make the folder: {}; choose another with --resume", folder.root.string(),
                error.message());
  return folder.root;
}

void add_context(LiveResult& run, const std::optional<tune::Workload>& workload, std::size_t replayed) {
  std::vector<std::string>& notes = run.tuning.notes;
  if (replayed > 0)
    notes.push_back(fmt::format("went on from {} of an interrupted search", counted(replayed, "reading")));
  if (workload) notes.insert(notes.end(), workload->notes.begin(), workload->notes.end());
  if (workload && workload->nodes > 0 && workload->nodes != run.nodes) {
    notes.push_back(fmt::format(
        "the workload ran with nNodes {} and this search with {}, so its rules will not match that job",
        workload->nodes, run.nodes));
  }
  if (run.placement.sharing) {
    notes.emplace_back(
        run.placement.sharing == launch::Sharing::threads
            ? "the ranks shared one GPU and talked over sockets: the rules say nothing of NVLink or a network"
            : "the ranks took turns on one GPU, so the times are the driver's time slices");
  }
  if (run.tuning.settings && run.tuning.settings->holds) {
    for (const auto& [name, value] : run.tuning.settings->settings) run.measurements.setup[name] = value;
  }
}

}  // namespace

std::optional<LiveResult> run_live(const LiveOptions& options, const LiveListener& listener) {
  const std::optional<launch::Launcher> launcher = launch::outer_launcher();
  const bool leads = !launcher || launcher->rank == 0;
  const std::vector<rules::Rule> rules =
      leads && options.rules ? options.rules() : std::vector<rules::Rule>();
  launch::Wishes wishes = options.wishes;
  std::optional<tune::Workload> workload;
  if (leads && options.workload) {
    workload = tune::workload_of(options.workload(), launcher ? launcher->ranks : wishes.ranks);
    wishes.ranks = wishes.ranks.value_or(workload->ranks);
  }
  launch::catch_interruptions();
  LiveResult run{place_nccl(wishes, options.settings)};
  if (!leads) {
    WorkerPool(run.placement, options.settings, {}, options.timeout).follow();
    return std::nullopt;
  }

  const SearchPlan plan = plan_live(options, run.placement, workload, rules);
  run.folder = make_search_folder(options.folder, run.placement);
  run.measurements.setup = setup_of(run.placement);
  Journal journal(run.folder / "journal", journal_setting(run.measurements.setup, plan.settings));
  listener.starting(run.placement, run.folder);
  WorkerPool pool(run.placement, plan.settings, RunFolder{run.folder}.ranks(), options.timeout);

  SearchPhase stage = SearchPhase::proof;
  bool begun = false;
  const Measure measure = [&](const Batch& batch) {
    BatchTimes reading = journal.read(batch, [&](const Batch& fresh) {
      listener.progress(stage, fresh);
      return pool.measure(fresh, plan.largest());
    });
    begun = true;
    return reading;
  };
  SearchResult result;
  try {
    result = options.rules ? verify_rules(plan, rules, measure)
                           : search_rules(plan, measure, [&stage](SearchPhase next) { stage = next; });
    pool.dismiss();
  } catch (const Error& error) {
    if (!begun) throw;
    throw Error("{}\nTo go on from there, run the same command with --resume {}", error.what(),
                run.folder.string());
  }
  run.tuning = std::move(result.tuning);
  run.measurements.series = std::move(result.series);
  run.nodes = result.nodes;
  run.took = result.took;
  add_context(run, workload, journal.replayed());
  if (!run.measurements.series.empty()) write_measurements(run.folder / kMeasurementsName, run.measurements);
  journal.remove();
  return run;
}

}  // namespace collsight::search
