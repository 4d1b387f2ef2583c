#include "workflows/campaign/table_run.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/error.hpp"
#include "base/stats/summary.hpp"
#include "worker/modes/sweep.hpp"
#include "workflows/bench/bench_run.hpp"
#include "workflows/bench/feasibility.hpp"
#include "workflows/campaign/kernel_details.hpp"

namespace collsight::campaign {
namespace {

using NoteCode = measure::BenchNote::Code;

/// Where ranks share memory, default sizes end far sooner.
constexpr Bytes kUsualLargestTotalWhenSharing = Bytes{256} << 20U;
/// A quarter as many calls are then timed for the overhead.
constexpr int kOverheadSamples = 120;
/// Fewer cannot bound a median with a chance of 95%.
constexpr std::size_t kFewestForAnError = 6;

/// What one series of the ranks is for: a row, or with no message its batch's overhead.
struct Slot {
  const RowBatch* batch = nullptr;
  std::optional<Bytes> message;
};

FilledRow filled_row(const RowBatch& batch, Bytes message, const std::vector<double>& times_us,
                     const Overheads& overheads) {
  const auto overhead = overheads.find({batch.collective, batch.ranks()});
  const double overhead_us = overhead == overheads.end() ? 0 : overhead->second;
  FilledRow filled{batch.collective, batch.row(message, median(times_us) + overhead_us), overhead_us,
                   times_us.size()};
  if (times_us.size() >= kFewestForAnError) {
    const Interval sure = median_interval(times_us);
    filled.error = (sure.high - sure.low) / 2 / filled.row.time_us;
  }
  return filled;
}

/// Gives the slots in the order of the series.
std::vector<Slot> add_stages(const TableJob& job, const TablePlan& plan, measure::Request& request) {
  bench::Method method = request.plan.stages.front().method;
  method.single_calls = 0;
  method.dispatch = false;
  request.plan.stages.clear();
  std::vector<Slot> slots;
  for (const RowBatch& batch : plan.batches) {
    bench::SweepSpec stage{
        .collectives = {batch.collective}, .types = {batch.type}, .tier = batch.tier, .method = method};
    if (batch.ranks() < plan.world) stage.groups = {batch.members};
    if (job.measures_overhead) {
      // It is the same at every size, and least hidden by noise at the smallest.
      bench::SweepSpec& smallest = request.plan.stages.emplace_back(stage);
      smallest.sizes = {total_size(batch.collective, 1, batch.type, batch.ranks()).value_or(0)};
      smallest.method.dispatch = true;
      smallest.method.fewest_samples = smallest.method.most_samples = kOverheadSamples;
      slots.push_back({&batch});
    }
    for (const Bytes message : batch.messages) {
      stage.sizes.push_back(size_of_message(batch.collective, message, batch.ranks()));
      slots.push_back({&batch, message});
    }
    measure::require_memory(buffer_size(stage), request.placement, "--bytes-grid, or --maxbytes,");
    request.plan.stages.push_back(std::move(stage));
  }
  return slots;
}

/// Takes out the slots that `rest` lacks, and gives a letter for each as `kKnownSeriesVariable` has them.
std::string leave_out_known(std::vector<Slot>& slots, const TablePlan& rest) {
  std::string letters;
  for (const Slot& slot : std::exchange(slots, {})) {
    const bool wanted = std::ranges::any_of(rest.batches, [&slot](const RowBatch& batch) {
      return batch.collective == slot.batch->collective && batch.row(0).same_case(slot.batch->row(0)) &&
             (!slot.message || std::ranges::binary_search(batch.messages, *slot.message));
    });
    letters += wanted ? '0' : '1';
    if (wanted) slots.push_back(slot);
  }
  return letters;
}

/// Gives the part of the plan that is to be measured.
TablePlan look_at_tables(const TableJob& job, const TablePlan& plan, Filled& filled) {
  if (!job.wishes.writes()) return plan;
  const TablePlan rest = without_known_rows(plan, job.wishes);
  const std::size_t known = plan.rows() - rest.rows();
  if (job.resumes) filled.known_rows = known;
  if (!job.resumes && known > 0) filled.notes.push_back({NoteCode::rows_repeated, known});
  return job.resumes ? rest : plan;
}

TablePlan plan_profiled(const TableWishes& wishes) {
  if (wishes.devices.size() != 1 || wishes.tiers.size() > 1 || wishes.types.size() > 1 ||
      wishes.messages.empty() || (wishes.shape.empty() && wishes.tiers.empty())) {
    throw Error(
        "a profile does not say what it measured; give one --num-devices, --bytes-grid in the order of the "
        "run, --grid-shape or one --topology-tier, and at most one --dtype");
  }
  // The ranks are long gone, so any grid that has the tier will do.
  TableWishes planned = wishes;
  if (wishes.shape.empty()) planned.tiers.clear();
  const int world = wishes.shape.empty() ? std::max(wishes.devices.front(), 1) : Grid(wishes.shape).ranks();
  TablePlan plan = plan_tables(planned, world, world);
  for (RowBatch& batch : plan.batches) batch.tier = wishes.tiers.empty() ? batch.tier : wishes.tiers.front();
  return plan;
}

void keep_row(const TableJob& job, const FilledRow& row, Filled& filled) {
  if (job.wishes.writes()) add_cost_rows(job.wishes.table_of(row.collective), {&row.row, 1});
  filled.rows.push_back(row);
}

}  // namespace

PlannedSweep plan_sweep(TableWishes wishes, measure::Flags flags) {
  flags.smallest = flags.largest = sizeof(float);
  const measure::Benchmark benchmark = measure::plan_benchmark(flags);
  const measure::Request& request = benchmark.request;
  const launch::Placement& placement = request.placement;
  const bool sharing = placement.sharing || placement.backend == launch::BackendKind::mpi;
  if (wishes.messages.empty() && !wishes.largest)
    wishes.largest = sharing ? kUsualLargestTotalWhenSharing : kUsualLargestTotal;
  const int per_host =
      placement.launcher ? placement.launcher->local_ranks * request.ranks_per_process : request.ranks();
  TablePlan plan = plan_tables(wishes, request.ranks(), per_host);
  std::ranges::copy(benchmark.notes, std::back_inserter(plan.notes));
  return {plan, request};
}

std::optional<Filled> measure_tables(const TableJob& job, const PlannedSweep& sweep,
                                     const std::function<void(const FilledRow&)>& listener) {
  const TablePlan& plan = sweep.plan;
  measure::Request base = sweep.request;
  const launch::Placement& placement = base.placement;
  if (placement.leads() && !job.samples.empty()) measure::samples_file(job.samples);
  const bool agrees = job.resumes && placement.one_of_many;
  Filled filled{.notes = plan.notes};
  const TablePlan rest = placement.leads() ? look_at_tables(job, plan, filled) : plan;
  if (rest.batches.empty() && !agrees) return placement.leads() ? std::optional(filled) : std::nullopt;
  std::vector<Slot> slots = add_stages(job, agrees ? plan : rest, base);
  if (agrees) base.variables[bench::kKnownSeriesVariable] = leave_out_known(slots, rest);
  if (agrees) base.variables.emplace("COLLSIGHT_CONNECTS", "2");
  base.choices = !job.samples.empty() && !agrees;
  measure::require_possible(base);
  for (const RowBatch& batch : rest.batches) {
    // Better to learn now than after the first series that a table cannot be written.
    if (placement.leads() && job.wishes.writes()) add_cost_rows(job.wishes.table_of(batch.collective), {});
  }

  Overheads overheads = job.overheads;
  std::size_t next = 0;
  const auto measured = [&](const Series& series) {
    const auto& [batch, message] = slots.at(next++);
    if (series.wrong.value_or(0) > 0) {
      filled.failures.push_back({NoteCode::wrong_data, series.wrong.value_or(0), series.size,
                                 series.collective, static_cast<std::size_t>(series.ranks)});
    } else if (message) {
      keep_row(job, filled_row(*batch, *message, series.times_us, overheads), filled);
      listener(filled.rows.back());
    } else {
      overheads[{batch->collective, batch->ranks()}] = series.dispatch_us.value_or(0);
    }
  };
  const auto printed = [](std::string_view line) { std::fputs((std::string(line) + '\n').c_str(), stderr); };
  std::optional<measure::BenchResult> result = measure::run(base, {.measured = measured, .printed = printed});
  if (!result) return std::nullopt;
  if (result->failure) filled.failures.push_back({.code = NoteCode::ranks_failed, .seen = *result->failure});
  if (next < slots.size() && job.wishes.writes()) filled.notes.push_back({NoteCode::sweep_ended_early});
  if (!job.samples.empty()) measure::keep_samples(job.samples, std::move(result->measurements));
  return filled;
}

Filled import_profiles(const TableJob& job, const std::filesystem::path& profiles,
                       std::optional<int> samples_each) {
  if (job.measures_overhead)
    throw Error("a profile has no dispatch overhead to measure; give a file of them");
  const TableWishes& wishes = job.wishes;
  const TablePlan plan = plan_profiled(wishes);
  Filled filled{.notes = plan.notes};
  std::vector<FilledRow> rows;
  for (const RowBatch& batch : look_at_tables(job, plan, filled).batches) {
    const ProfiledTimes profiled =
        read_kernel_details(profiles, batch.collective, wishes.messages, samples_each);
    const bool absent = std::ranges::all_of(profiled.times_us, &std::vector<double>::empty);
    if (absent && wishes.collectives.empty()) continue;
    std::ranges::copy(profiled.notes, std::back_inserter(filled.notes));
    for (const Bytes message : absent ? std::vector<Bytes>{} : batch.messages) {
      std::vector<double> times_us;
      for (std::size_t at = 0; at < wishes.messages.size(); ++at) {
        if (wishes.messages[at] == message)
          std::ranges::copy(profiled.times_us[at], std::back_inserter(times_us));
      }
      if (times_us.empty()) {
        filled.notes.push_back(
            {.code = NoteCode::no_sample, .size = message, .collective = batch.collective});
      } else {
        rows.push_back(filled_row(batch, message, times_us, job.overheads));
      }
    }
  }
  for (const FilledRow& row : rows) keep_row(job, row, filled);
  if (rows.empty() && filled.known_rows == 0)
    filled.failures.push_back({.code = NoteCode::no_collective, .text = profiles});
  return filled;
}

}  // namespace collsight::campaign
