#include "workflows/search/live.hpp"

#include <algorithm>
#include <set>

#include <fstream>
#include "analysis/tune/rule_block.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "launch/folder_lock.hpp"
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

/// A search's folder has its journal while it runs, and its tuning.json afterwards.
void refuse_foreign_files(const fs::path& folder) {
  const auto begins_with = [&folder](const char* file, std::string_view mark) {
    std::string start(mark.size(), ' ');
    std::ifstream(folder / file).read(start.data(), std::ssize(start));
    return start == mark;
  };
  const bool finished = begins_with("tuning.json", R"({"schema":"collsight.tune/)");
  const bool searched = finished || begins_with("journal", kJournalMark);
  for (const std::string_view name :
       {"verdict.json", "tuning.json", "ranks", "report.html", kMeasurementsName.data()}) {
    const bool own = name == "tuning.json" ? finished : name != "verdict.json" && searched;
    if (!own && fs::exists(folder / name))
      throw Error("{} is not from a search; choose another folder with --resume", (folder / name).string());
  }
}

std::vector<rules::Rule> rules_to_verify(const fs::path& path, std::vector<std::string>& flaws) {
  rules::RuleFile file = rules::parse_rules(tune::read_rule_text(path));
  flaws = tune::flaws_of(file, path.string());
  if (file.rules.empty())
    throw Error("{}: holds no rule{}{}", path.string(), flaws.empty() ? "" : "\n", joined(flaws, "\n"));
  return std::move(file.rules);
}

void add_context(LiveResult& run, const std::optional<tune::Workload>& workload, std::size_t replayed) {
  using enum SearchNoteCode;
  if (replayed > 0) run.notes.push_back({resumed, replayed});
  if (workload)
    run.tuning.notes.insert(run.tuning.notes.end(), workload->notes.begin(), workload->notes.end());
  if (workload && workload->nodes > 0 && workload->nodes != run.nodes)
    run.notes.push_back(
        {other_nodes, static_cast<unsigned>(run.nodes), static_cast<unsigned>(workload->nodes)});
  if (const auto sharing = run.placement.sharing)
    run.notes.push_back({sharing == launch::Sharing::threads ? threads_share_gpu : processes_share_gpu});
  if (run.tuning.settings && run.tuning.settings->holds) {
    for (const auto& [name, value] : run.tuning.settings->settings) run.measurements.setup[name] = value;
  }
}

}  // namespace

std::optional<LiveResult> run_live(const LiveOptions& options, const LiveListener& listener) {
  const std::optional<launch::Launcher> launcher = launch::outer_launcher();
  const bool leads = !launcher || launcher->rank == 0;
  const bool verifies = !options.rules.empty();
  std::vector<std::string> flaws;
  const std::vector<rules::Rule> rules =
      leads && verifies ? rules_to_verify(options.rules, flaws) : std::vector<rules::Rule>();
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
  run.folder = check::choose_run_folder(options.folder, run.placement).root;
  run.lock = launch::lock_folder(run.folder, "--resume");
  refuse_foreign_files(run.folder);
  run.measurements.setup = setup_of(run.placement);
  Journal journal(run.folder / "journal", journal_setting(run.measurements.setup, plan.settings));
  listener.starting(run.placement, run.folder);
  fs::create_directory(run.folder / "ranks");
  WorkerPool pool(run.placement, plan.settings, run.folder / "ranks", options.timeout);

  SearchPhase stage = SearchPhase::proof;
  std::string way_on;
  const Measure measure = [&](const Batch& batch) {
    BatchTimes reading = journal.read(batch, [&](const Batch& fresh) {
      listener.progress(stage, fresh);
      return pool.measure(fresh, plan.largest());
    });
    way_on = "\nTo go on from there, run the same command with --resume " + run.folder.string();
    return reading;
  };
  SearchResult result;
  try {
    result = verifies ? verify_rules(plan, rules, measure)
                      : search_rules(plan, measure, [&stage](SearchPhase next) { stage = next; });
    pool.end();
  } catch (launch::JobFailure& failure) {
    failure.postscript += way_on;
    throw;
  } catch (const Error& error) {
    throw Error("{}{}", error.what(), way_on);
  }
  run.tuning = std::move(result.tuning);
  run.tuning.notes.insert(run.tuning.notes.begin(), flaws.begin(), flaws.end());
  run.notes = std::move(result.notes);
  run.measurements.series = std::move(result.series);
  run.nodes = result.nodes;
  run.took = result.took;
  add_context(run, workload, journal.replayed());
  if (!run.measurements.series.empty()) write_measurements(run.folder / kMeasurementsName, run.measurements);
  journal.remove();
  return run;
}

}  // namespace collsight::search
