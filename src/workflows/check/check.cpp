#include "workflows/check/check.hpp"

#include <algorithm>
#include <set>

#include "analysis/diagnose/hang/hang.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "launch/interrupt.hpp"
#include "workflows/bench/choices.hpp"
#include "workflows/bench/feasibility.hpp"
#include "workflows/bench/measure.hpp"
#include "workflows/check/pairwise.hpp"

namespace collsight::check {
namespace {

constexpr std::size_t kLogLinesShown = 12;
constexpr Bytes kLongestLogShown = Bytes{16} << 20U;

launch::Work work_for(const CheckResult& run, const bench::Plan& plan, const CheckOptions& options) {
  const format::Level level = options.level;
  const bool mpi = run.placement.backend == launch::BackendKind::mpi;
  const std::optional<bench::PairPass> pairs = plan_pairs(options, run.placement, run.folder);
  std::vector<std::string> arguments = pairs ? to_arguments(*pairs) : std::vector<std::string>{};
  std::ranges::move(to_arguments(plan), std::back_inserter(arguments));
  return {.program = measure::require_worker(run.placement),
          .arguments = arguments,
          .variables = {{"COLLSIGHT_DIR", std::filesystem::absolute(run.folder.recording())},
                        {"COLLSIGHT_LEVEL", std::string(name(level))},
                        {"COLLSIGHT_CONNECTS", pairs ? "2" : "1"}},
          .logs = run.folder.ranks(),
          .socket_probe = mpi || level == format::Level::steps};
}

std::string end_of_log(const std::filesystem::path& log) {
  std::error_code error;
  if (std::filesystem::file_size(log, error) > kLongestLogShown) return {};
  const std::string content = read_file(log, kLongestLogShown);
  std::vector<std::string> lines;
  for (const std::string_view line : split(content, '\n')) {
    if (line.find_first_not_of("- \r") != std::string_view::npos) lines.push_back("\n  " + std::string(line));
  }
  return joined(std::span(lines).last(std::min(lines.size(), kLogLinesShown)), "");
}

/// A run that never began says nothing about the machine's health: it is an error, not a finding.
void require_start(const Supervision& watched, const std::optional<Finding>& failure,
                   const launch::Job& job) {
  const bool began = std::ranges::any_of(
      watched.ranks, [](const RankStatus& rank) { return rank.progress && rank.progress->calls > 0; });
  if (began || !failure) return;
  const std::filesystem::path log = job.log_of(failure->rank().value_or(0));
  throw Error("the ranks could not start. {}", end_of_log(log));
}

void add_setup(const launch::Placement& placement, const bench::Plan& plan, const Supervision& watched,
               format::Level level, std::map<std::string, std::string>& setup) {
  measure::describe_placement(placement, plan, setup);
  setup["ranks"] = std::to_string(placement.ranks);
  setup["level"] = name(level);

  std::set<std::string> hosts;
  for (const RankStatus& rank : watched.ranks) {
    if (rank.progress && !rank.progress->host.empty()) hosts.insert(rank.progress->host);
  }
  if (!hosts.empty()) setup["hosts"] = joined(std::vector(hosts.begin(), hosts.end()), ", ");
}

}  // namespace

std::optional<CheckResult> run_check(const CheckOptions& options, const CheckListener& listener) {
  launch::catch_interruptions();
  CheckResult run{.placement = launch::place_ranks(options.wishes)};
  const launch::Placement& placement = run.placement;
  bench::Plan plan = plan_check(options, placement);
  if (!placement.leads() && !placement.one_of_many) return std::nullopt;
  launch::honour_interruption();

  run.folder = choose_run_folder(options.folder, placement);
  const Descriptor claim = claim_run_folder(run.folder, placement);
  plan.measurements = std::filesystem::absolute(run.folder.measurements());
  plan.progress = std::filesystem::absolute(run.folder.ranks());
  const std::size_t planned_series = count_series(plan, placement.ranks);

  Watch watch(placement, run.folder, options.timeout);
  launch::Job job(placement, work_for(run, plan, options));
  if (!placement.leads()) {
    watch.follow(job);
    return std::nullopt;
  }
  listener.starting(placement);
  Supervision watched = watch.until_over(job, [&](const Progress& progress) {
    if (progress.state <= RankState::running)
      listener.progress(progress.series, planned_series, progress.text);
  });
  job.stop();
  for (int rank = 0; rank < placement.ranks; ++rank) watched.ranks[rank].log = job.log_of(rank);
  std::error_code ignored;
  std::filesystem::remove_all(run.folder.scratch(), ignored);
  if (!exists(run.folder.measurements(), ignored)) require_start(watched, find_failed_rank(watched), job);

  Measurements measured;
  GrowingMeasurements(run.folder.measurements()).read_into(measured);
  add_setup(placement, plan, watched, options.level, measured.setup);
  write_measurements(run.folder.measurements(), measured);
  write_check_facts(run.folder,
                    {watched, planned_series, thresholds_for(options.collectives, options.thresholds)});

  run.run = read_run_folder(run.folder.root);
  if (const std::optional<Trace>& recording = run.run.recording) {
    measure::add_choices(run.run.evidence.measurements.value(), *recording);
    write_measurements(run.folder.measurements(), run.run.evidence.measurements.value());
  }
  run.diagnosis = diagnose(run.run);
  return run;
}

}  // namespace collsight::check
