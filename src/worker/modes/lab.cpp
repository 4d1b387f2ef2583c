#include "worker/modes/lab.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/files.hpp"
#include "base/text.hpp"
#include "worker/data_check.hpp"
#include "worker/modes/nvtx_range.hpp"
#include "worker/modes/rank_sockets.hpp"
#include "worker/modes/signals.hpp"
#include "worker/rank_locations.hpp"
#include "worker/sweep.hpp"
#include "worker/worker.hpp"

namespace collsight::lab {
namespace {

void await_file(const std::filesystem::path& file) {
  while (!std::filesystem::exists(file)) std::this_thread::sleep_for(std::chrono::milliseconds{2});
}

/// One rank's part in one run.
class RankTask {
 public:
  RankTask(const Row& task, Signals signals, bench::World& world, bench::Backend& backend,
           bench::ProgressLog& progress)
      : task_(task),
        signals_(std::move(signals)),
        world_(world),
        backend_(backend),
        progress_(progress),
        sockets_(world.own_ranks().size() > 1 ? std::optional(backend.rank()) : std::nullopt),
        injector_(world, backend) {
    for (const std::string_view size : split(field(task, "sizes"), ','))
      sizes_.push_back(to_number<Bytes>(size).value_or(0));
    call_ =
        bench::call_of_size(from_name<Collective>(field(task, "collective")).value_or(Collective::all_reduce),
                            sizes_.back(), backend.ranks());
  }

  void run() {
    const bool sweeps = count("cycles") > 0;
    backend_.reserve(sizes_.back());
    bench::DataCheck data(backend_, sizes_.back());
    warm_up(data, sweeps ? 1 : count("warmups"));
    write_row(signals_.ready(backend_.rank()), {{"pid", std::to_string(::getpid())},
                                                {"threads", sockets_.threads()},
                                                {"library", backend_.describe()["library"]}});
    await_file(signals_.go());

    for (const std::string_view fault : split(field(task_, "faults"), ',')) {
      if (!fault.empty()) injector_.start(bench::parse_fault(fault));
    }
    sockets_.begin(std::string(field(task_, "delay")));
    backend_.align();
    std::vector<Row> rows = sweeps ? sweep() : loop();
    // An MPI rank that has its result may still hold data for others, and sends it only while in MPI.
    backend_.align();
    write_file(signals_.measured(backend_.rank()), "");
    await_file(signals_.release());

    rows.front().merge(sockets_.end());
    if (!sweeps) {
      if (injector_.spoils_data()) data.spoil(call_);
      rows.front()["wrong"] = std::to_string(data.verify(call_).elements);
    }
    backend_.align();
    write_rows(signals_.result(backend_.rank()), rows);
  }

 private:
  [[nodiscard]] int count(const char* name) const { return to_number<int>(field(task_, name)).value_or(0); }

  /// NCCL starts its socket helpers at the first large message, so they can be found only after this.
  void warm_up(bench::DataCheck& data, int calls) {
    if (!field(task_, "range").empty()) NvtxRange::prepare();
    data.clear(call_);
    backend_.align();
    for (int call = 0; call < calls; ++call) backend_.launch(call_);
    backend_.wait();
    data.clear(call_);
    backend_.align();
  }

  std::vector<Row> loop() {
    using Clock = std::chrono::steady_clock;
    const int iterations = count("iterations");
    const NvtxRange range{std::string(field(task_, "range"))};
    const Clock::time_point began = Clock::now();
    for (int iteration = 0; iteration < iterations; ++iteration) {
      injector_.before_collective();
      backend_.launch(call_);
    }
    const Clock::time_point returned = Clock::now();
    backend_.wait();
    const Clock::time_point ended = Clock::now();
    return {Row{{"host_us", number_text(to_us(returned - began))},
                {"total_us", number_text(to_us(ended - began))}}};
  }

  /// As nccl-tests with -a 3: one batch for each size and cycle, and the slowest rank's time.
  std::vector<Row> sweep() {
    const bench::SweepSpec stage{.collectives = {call_.collective},
                                 .sizes = sizes_,
                                 .in_place = true,
                                 .cycles = count("cycles"),
                                 .as_nccl_tests = true,
                                 .method = {.over_ranks = bench::OverRanks::most,
                                            .warm_ups = count("warmups"),
                                            .iterations = count("iterations"),
                                            .precision = 0,
                                            .fewest_samples = 1,
                                            .most_samples = 1,
                                            .memory = bench::Memory::plain}};
    const std::vector<bench::RankPlace> places =
        bench::gather_places(world_.place(backend_.rank()), backend_);
    std::vector<Row> rows(1);
    const NvtxRange range{std::string(field(task_, "range"))};
    bench::sweep({.stages = {stage}}, backend_, places, injector_, progress_, [&](const Series& series) {
      if (backend_.rank() == 0) keep(series, rows);
    });
    return rows;
  }

  /// Each size comes out of place and then in place, and the two make one row.
  void keep(const Series& series, std::vector<Row>& rows) const {
    const std::string wrong = series.wrong ? std::to_string(*series.wrong) : "";
    if (series.in_place) {
      rows.back()["in_place_wrong"] = wrong;
      if (series.wrong != 0) rows.back()["correct"] = std::to_string(0);
      if ((rows.size() - 1) % sizes_.size() == 0) write_file(signals_.cycle(series.run.value_or(0)), "");
      return;
    }
    const double time_us = series.times_us.front();
    rows.push_back(
        {{"cycle", std::to_string(series.run.value_or(0))},
         {"size_bytes", std::to_string(series.size)},
         {"time_us", number_text(time_us)},
         {"algbw_GBs", number_text(algorithm_gbps(series.size, time_us))},
         {"busbw_GBs", number_text(bus_gbps(series.collective, series.ranks, series.size, time_us))},
         {"wrong", wrong},
         {"correct", series.wrong == 0 ? "1" : "0"}});
  }

  const Row& task_;
  Signals signals_;
  bench::World& world_;
  bench::Backend& backend_;
  bench::ProgressLog& progress_;
  RankSockets sockets_;
  bench::Injector injector_;
  std::vector<Bytes> sizes_;
  bench::Call call_;
};

}  // namespace

bool serve_lab(std::span<const std::string> arguments, bench::World& world) {
  if (arguments.size() != 2 || arguments[0] != kWorkerFlag) return false;
  const std::filesystem::path folder = arguments[1];
  // These also end the process if collsight dies.
  std::map<int, bench::ProgressLog> logs;
  for (const int rank : world.own_ranks()) logs.try_emplace(rank, bench::progress_file(folder, rank));
  const std::vector<Row> tasks = read_rows(tasks_file(folder));
  for (std::size_t at = 0; at < tasks.size(); ++at) {
    bench::on_each_rank(world, [&](int rank) {
      // Outside the `try`: releasing a communicator whose peers still wait could hang.
      std::unique_ptr<bench::Backend> backend;
      try {
        backend = world.connect(rank);
        backend->align();
        RankTask(tasks[at], {folder, at}, world, *backend, logs.at(rank)).run();
      } catch (const std::exception& error) {
        std::fputs(fmt::format("{}rank {}: {}\n", kErrorMark, rank, error.what()).c_str(), stderr);
        std::fflush(stdout);
        std::_Exit(bench::kWorkerFailed);
      }
    });
  }
  return true;
}

}  // namespace collsight::lab
