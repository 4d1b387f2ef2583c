#include "workflows/lab/session.hpp"

#include <algorithm>
#include <thread>

#include "base/error.hpp"
#include "base/files.hpp"
#include "launch/interrupt.hpp"
#include "model/measurements_file.hpp"
#include "workflows/lab/inventory.hpp"
#include "workflows/lab/pinning.hpp"
#include "workflows/lab/recorded.hpp"

namespace collsight::lab {
namespace {

constexpr std::chrono::milliseconds kInventoryPoll{10};
/// Ranks that have given their results only have their logs and recordings to finish.
constexpr std::chrono::seconds kLongestExit{10};
/// Longer than the socket probe sums over, so that no sum has calls from both the warm-up and the range.
constexpr std::chrono::milliseconds kQuietBeforeRange{150};

LabTask task_of(const Setup& setup, const std::filesystem::path& signals) {
  return {.collective = setup.collective,
          .sizes = setup.sizes,
          .iterations = setup.iterations,
          .warmups = setup.warmups,
          .cycles = setup.workload == LabWorkload::sweep ? setup.cycles : 0,
          .delay = setup.delay_spec(),
          .faults = setup.faults,
          .range = setup.range,
          .signals = signals};
}

/// Each size comes out of place and then in place, and the two make one row.
std::vector<Row> rows_of(std::span<const Series> sweep) {
  const auto wrong = [](const Series& series) { return series.wrong ? std::to_string(*series.wrong) : ""; };
  std::vector<Row> rows;
  for (; sweep.size() >= 2; sweep = sweep.subspan(2)) {
    const Series& series = sweep[0];
    const double time_us = series.times_us.front();
    rows.push_back(
        {{"cycle", std::to_string(series.run.value_or(0))},
         {"size_bytes", std::to_string(series.size)},
         {"time_us", number_text(time_us)},
         {"algbw_GBs", number_text(algorithm_gbps(series.size, time_us))},
         {"busbw_GBs", number_text(bus_gbps(series.collective, series.ranks, series.size, time_us))},
         {"wrong", wrong(series)},
         {"in_place_wrong", wrong(sweep[1])},
         {"correct", series.wrong == 0 && sweep[1].wrong == 0 ? "1" : "0"}});
  }
  return rows;
}

/// It also tells whose threads are whose, where ranks share a process.
bool needs_socket_probe(const Setup& setup) { return setup.delay_us || setup.records() || setup.pin_rank; }

}  // namespace

bool can_share(const Testbed& testbed, const Replicate& first, const Replicate& next) {
  const auto may_share = [](const Setup& setup) {
    return setup.workload != LabWorkload::command && !setup.fresh_process && !setup.records();
  };
  const auto fixed = [](const Setup& setup) {
    return std::tuple(setup.pin_threads, setup.looks, setup.environment, setup.ranks,
                      needs_socket_probe(setup));
  };
  const Setup& one = first.setup();
  if (!may_share(one) || !may_share(next.setup()) || fixed(one) != fixed(next.setup())) return false;
  // NCCL's processes meet at an address that serves one communicator; they also start quickly, side by side.
  const launch::Placement placement = testbed.placement(one);
  return placement.backend == launch::BackendKind::mpi || as_threads(placement.sharing);
}

Session::Session(const Testbed& testbed, std::span<const Replicate> runs, const std::filesystem::path& folder)
    : runs_(runs), folder_(folder), placement_(testbed.placement(runs.front().setup())) {
  std::vector<Json> tasks;
  for (const Replicate& run : runs)
    tasks.push_back(launch::encoded(
        tasks_.emplace_back(task_of(run.setup(), scratch_.path() / std::to_string(tasks.size())))));
  const bool on_mpi = placement_.backend == launch::BackendKind::mpi;
  // MPI's ranks always record, so those that are not to be kept go into the scratch folder.
  const std::filesystem::path recording = setup().records() ? folder / "recording"
                                          : on_mpi          ? scratch_.path() / "recording"
                                                            : "";
  const launch::Work work{.variables = testbed.enter(setup(), recording),
                          .logs = folder,
                          .socket_probe = needs_socket_probe(setup())};
  supervisor_.emplace(placement_, work, tasks, launch::Timeouts{});
}

RunResult Session::run_next() {
  supervisor_->set_timeouts({setup().timeout, setup().timeout});
  ready_.clear();
  await("ready");
  for (int rank = 0; rank < placement_.ranks; ++rank)
    ready_.push_back(launch::read_encoded<ReadyRank>(tasks_[at_].signal("ready", rank)));
  RunResult result;
  Row facts{{"ranks", std::to_string(placement_.ranks)},
            {"iterations", std::to_string(setup().iterations)},
            {"library", ready_.front().library}};
  measure(result, facts);
  write_file(tasks_[at_].signal("release"), "");
  await("figures");
  gather(result, facts);
  if (at_ + 1 == runs_.size()) {
    supervisor_->set_timeouts({kLongestExit, kLongestExit});
    // A recording that was cut short would give this run wrong facts.
    if (supervisor_->await_end() == JobEnding::interrupted && setup().records()) throw Error("interrupted");
    supervisor_->stop();
  }
  facts.merge(recorded_facts(folder_ / "recording", setup(), result.worst));
  for (Row& row : result.measurements) row.insert(facts.begin(), facts.end());
  ++at_;
  return result;
}

void Session::copy_logs(const std::filesystem::path& to) const {
  for (const std::filesystem::path& log : logs_in(folder_)) copy_file(log, to / log.filename());
}

void Session::measure(RunResult& result, Row& facts) {
  using Clock = std::chrono::steady_clock;
  if (!setup().range.empty()) std::this_thread::sleep_for(kQuietBeforeRange);
  Pinning pinning(setup());
  pinning.pin(threads());
  write_file(tasks_[at_].signal("go"), "");
  ThreadInventory inventory(setup());
  Clock::time_point began = Clock::now();
  std::size_t cycle = 0;
  await("measured", [&] {
    if (inventory.due()) inventory.take(threads());
    const Supervision& seen = supervisor_->seen();
    const std::size_t now_in =
        seen.ranks.front().progress.value_or(Progress{}).series / (2 * setup().sizes.size());
    if (std::exchange(cycle, now_in) != now_in) began = Clock::now();
    // Ranks that stand still are left to the supervisor, which sees who holds them up.
    if (Clock::now() - began - seen.still > setup().timeout + 2 * kProgressPeriod)
      throw Error("the ranks did not measure in {}, their timeout", show_time(setup().timeout));
  });
  for (; !inventory.complete(); std::this_thread::sleep_for(kInventoryPoll)) {
    if (launch::interruption() != 0) throw Error("interrupted");
    if (inventory.due()) inventory.take(threads());
  }
  pinning.pin(threads());
  facts.merge(pinning.facts());
  result.threads = inventory.rows();
}

void Session::gather(RunResult& result, Row& facts) const {
  std::map<std::string, double> figures;
  for (int rank = 0; rank < placement_.ranks; ++rank) {
    const auto own = launch::read_encoded<Json>(tasks_[at_].signal("figures", rank));
    for (const auto& [name, value] : own.get<std::map<std::string, double>>()) {
      // Times are the slowest rank's, and counts are over all ranks.
      figures[name] = name.ends_with("_us") ? std::max(figures[name], value) : figures[name] + value;
    }
  }
  for (const auto& [name, value] : figures) facts[name] = number_text(value);
  if (setup().delay_us && figures.contains("delayed_calls"))
    facts["applied_delay_us"] = std::to_string(*setup().delay_us);
  if (setup().workload == LabWorkload::sweep) {
    facts["cycles"] = std::to_string(setup().cycles);
    result.measurements = rows_of(read_measurements(tasks_[at_].signal("series")).series);
    return;
  }
  result.measurements = {
      {{"correct", figures["wrong"] == 0 ? "1" : "0"},
       {"bytes", std::to_string(setup().sizes.front())},
       {"expected_min_gpu_ops", number_text(1.0 * placement_.ranks * setup().iterations)}}};
}

std::vector<SeenThread> Session::threads() const {
  std::map<int, int> rank_of_process;
  std::map<int, int> rank_of_thread;
  for (int rank = 0; const ReadyRank& ready : ready_) {
    rank_of_process[ready.pid] = rank;
    for (const int id : ready.threads) rank_of_thread[id] = rank;
    ++rank;
  }
  std::vector<SeenThread> all;
  for (const auto& [pid, rank] : rank_of_process) {
    for (SeenThread& thread : threads_of(pid)) {
      if (rank_of_process.size() == ready_.size()) thread.rank = rank;
      if (rank_of_thread.contains(thread.id)) thread.rank = rank_of_thread[thread.id];
      all.push_back(std::move(thread));
    }
  }
  return all;
}

void Session::await(std::string_view signal, const std::function<void()>& meanwhile) {
  int rank = 0;
  const auto from_all = [&] {
    while (rank < placement_.ranks && exists(tasks_[at_].signal(signal, rank))) ++rank;
    if (rank < placement_.ranks && meanwhile) meanwhile();
    return rank == placement_.ranks;
  };
  if (!supervisor_->await(from_all)) throw supervisor_->failure("the ranks stopped.");
}

}  // namespace collsight::lab
