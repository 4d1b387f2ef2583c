#include "workflows/lab/session.hpp"

#include <algorithm>
#include <fstream>
#include <thread>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launch/interrupt.hpp"
#include "workflows/lab/inventory.hpp"
#include "workflows/lab/pinning.hpp"
#include "workflows/lab/recorded.hpp"

namespace collsight::lab {
namespace {

constexpr std::chrono::milliseconds kSignalPoll{10};
/// Longer than the socket probe sums over, so that no sum has calls from both the warm-up and the range.
constexpr std::chrono::milliseconds kQuietBeforeRange{150};
/// Ranks that have given their results only have their logs and recordings to finish.
constexpr std::chrono::seconds kLongestExit{10};

Row task_of(const Setup& setup) {
  std::vector<std::string> sizes;
  for (const Bytes size : setup.sizes) sizes.push_back(std::to_string(size));
  std::vector<std::string> faults;
  for (const bench::Fault& fault : setup.faults) faults.push_back(show_fault(fault));
  return {{"collective", std::string(name(setup.collective))},
          {"sizes", joined(sizes, ",")},
          {"iterations", std::to_string(setup.iterations)},
          {"warmups", std::to_string(setup.warmups)},
          {"cycles", setup.workload == LabWorkload::sweep ? std::to_string(setup.cycles) : "0"},
          {"delay", setup.delay_spec()},
          {"faults", joined(faults, ",")},
          {"range", setup.range}};
}

/// It also tells whose threads are whose, where ranks share a process.
bool needs_socket_probe(const Setup& setup) { return setup.delay_us || setup.records() || setup.pin_rank; }

}  // namespace

bool can_share(const Testbed& testbed, const Replicate& first, const Replicate& next) {
  const auto may_share = [](const Setup& setup) {
    return setup.workload != LabWorkload::command && !setup.fresh_process && !setup.records();
  };
  const Setup& one = first.setup();
  const Setup& other = next.setup();
  if (one.pin_threads != other.pin_threads || one.looks != other.looks) return false;
  if (!may_share(one) || !may_share(other) || one.environment != other.environment ||
      one.ranks != other.ranks || needs_socket_probe(one) != needs_socket_probe(other)) {
    return false;
  }
  // NCCL's processes meet at an address that serves one communicator; they also start side by side, and
  // quickly.
  const launch::Placement placement = testbed.placement(one);
  return placement.backend == launch::BackendKind::mpi || placement.sharing == launch::Sharing::threads;
}

Session::Session(const Testbed& testbed, std::span<const Replicate> runs, const std::filesystem::path& folder)
    : runs_(runs), folder_(folder), placement_(testbed.placement(runs.front().setup())) {
  std::vector<Row> tasks;
  for (const Replicate& run : runs) tasks.push_back(task_of(run.setup()));
  write_rows(tasks_file(scratch_.path()), tasks);
  const bool on_mpi = placement_.backend == launch::BackendKind::mpi;
  // MPI's ranks always record, so those that are not to be kept go into the scratch folder.
  const std::filesystem::path recording = setup().records() ? folder / "recording"
                                          : on_mpi          ? scratch_.path() / "recording"
                                                            : "";
  job_.emplace(placement_,
               launch::Work{.program = installed_path(on_mpi ? launch::kMpiWorker : launch::kNcclWorker),
                            .arguments = {kWorkerFlag, scratch_.path()},
                            .variables = testbed.enter(setup(), recording),
                            .logs = folder,
                            .socket_probe = needs_socket_probe(setup())});
}

RunResult Session::conduct() {
  connected_ = false;
  await("connect", &Signals::ready);
  connected_ = true;
  locations_.clear();
  for (int rank = 0; rank < placement_.ranks; ++rank) locations_.push_back(read_row(signals().ready(rank)));
  RunResult result;
  Row facts{{"ranks", std::to_string(placement_.ranks)},
            {"iterations", std::to_string(setup().iterations)},
            {"library", std::string(field(locations_.front(), "library"))}};
  measure(result, facts);
  write_file(signals().release(), "");
  await("check their results", &Signals::result);
  gather(result, facts);
  if (task_ + 1 == runs_.size()) await_exit();
  facts.merge(recorded_facts(folder_ / "recording", setup()));
  for (Row& row : result.measurements) row.insert(facts.begin(), facts.end());
  ++task_;
  return result;
}

void Session::measure(RunResult& result, Row& facts) {
  if (!setup().range.empty()) std::this_thread::sleep_for(kQuietBeforeRange);
  Pinning pinning(setup());
  pinning.attend(threads());
  write_file(signals().go(), "");
  ThreadInventory inventory(setup());
  int cycles = 0;
  await("measure", &Signals::measured, [&] {
    if (inventory.due()) inventory.take(threads());
    const bool advanced = std::filesystem::exists(signals().cycle(cycles));
    if (advanced) ++cycles;
    return advanced;
  });
  for (; !inventory.complete(); std::this_thread::sleep_for(kSignalPoll)) {
    if (launch::interruption() != 0) throw Error("interrupted");
    if (inventory.due()) inventory.take(threads());
  }
  pinning.attend(threads());
  facts.merge(pinning.facts());
  result.threads = inventory.rows();
}

void Session::gather(RunResult& result, Row& facts) const {
  std::map<std::string, double> figures;
  for (int rank = 0; rank < placement_.ranks; ++rank) {
    const std::vector<Row> rows = read_rows(signals().result(rank));
    for (const auto& [name, text] : rows.front()) {
      // Times are the slowest rank's, and counts are over all ranks.
      const double value = as_number(text).value_or(0);
      figures[name] = name.ends_with("_us") ? std::max(figures[name], value) : figures[name] + value;
    }
    if (rank == 0) result.measurements.assign(rows.begin() + 1, rows.end());
  }
  for (const auto& [name, value] : figures) facts[name] = number_text(value);
  if (setup().delay_us && figures.contains("delayed_calls"))
    facts["applied_delay_us"] = std::to_string(*setup().delay_us);
  if (setup().workload == LabWorkload::sweep) {
    facts["cycles"] = std::to_string(setup().cycles);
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
  for (int rank = 0; const Row& location : locations_) {
    rank_of_process[to_number<int>(field(location, "pid")).value_or(0)] = rank;
    for (const std::string_view id : split(field(location, "threads"), ','))
      rank_of_thread[to_number<int>(id).value_or(0)] = rank;
    ++rank;
  }
  std::vector<SeenThread> all;
  for (const auto& [pid, rank] : rank_of_process) {
    for (SeenThread& thread : threads_of(pid)) {
      if (rank_of_process.size() == locations_.size()) thread.rank = rank;
      if (rank_of_thread.contains(thread.id)) thread.rank = rank_of_thread[thread.id];
      all.push_back(std::move(thread));
    }
  }
  return all;
}

void Session::await(const char* what, std::filesystem::path (Signals::*signal)(int) const,
                    const std::function<bool()>& meanwhile) {
  auto last_sign = std::chrono::steady_clock::now();
  for (int rank = 0;; std::this_thread::sleep_for(kSignalPoll)) {
    // Asked first, since ranks may give their last signal and end in between.
    const bool ended = job_->ended();
    const std::vector<launch::FailedProcess> failures = job_->failures();
    while (rank < placement_.ranks && std::filesystem::exists((signals().*signal)(rank))) ++rank;
    if (rank == placement_.ranks) return;
    if (launch::interruption() != 0) throw Error("interrupted");
    if (!failures.empty()) throw Error("{}", last_words(failures.front()));
    if (ended) throw Error("the ranks ended before they could {}", what);
    if (meanwhile && meanwhile()) last_sign = std::chrono::steady_clock::now();
    if (std::chrono::steady_clock::now() - last_sign > setup().timeout)
      throw Error("the ranks did not {} in {}, their timeout", what, show_time(setup().timeout));
  }
}

void Session::await_exit() {
  const auto deadline = std::chrono::steady_clock::now() + kLongestExit;
  while (!job_->ended() && launch::interruption() == 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(kSignalPoll);
  // A recording that was cut short would give this run wrong facts.
  if (setup().records() && launch::interruption() != 0) throw Error("interrupted");
  job_->stop();
}

std::string Session::last_words(const launch::FailedProcess& failure) const {
  std::ifstream log(job_->log_of(failure.ranks.empty() ? 0 : failure.ranks.front()));
  for (std::string line; std::getline(log, line);) {
    if (const std::size_t at = line.find(kErrorMark); at != std::string::npos)
      return line.substr(at + kErrorMark.size());
  }
  return fmt::format("{} {}", failure.ranks.size() == 1 ? show_ranks(failure.ranks) : "the worker",
                     launch::show_exit(failure.exit));
}

}  // namespace collsight::lab
