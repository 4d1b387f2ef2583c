#include "worker/modes/lab.hpp"

#include <unistd.h>

#include <thread>

#include "model/measurements_file.hpp"
#include "worker/data_check.hpp"
#include "worker/modes/nvtx_range.hpp"
#include "worker/modes/rank_sockets.hpp"
#include "worker/rank_locations.hpp"
#include "worker/sweep.hpp"

namespace collsight::lab {
namespace {

/// One rank's part in one run.
class RankRun {
 public:
  RankRun(const LabTask& task, bench::World& world, bench::Backend& backend, bench::ProgressLog& progress)
      : task_(task), world_(world), backend_(backend), progress_(progress) {}

  void run() {
    const int rank = backend_.rank();
    const bool sweeps = task_.cycles > 0;
    RankSockets sockets(world_.own_ranks().size() > 1 ? std::optional(rank) : std::nullopt);
    backend_.reserve(task_.sizes.back());
    bench::DataCheck data(backend_, task_.sizes.back());
    warm_up(data, sweeps ? 1 : task_.warmups);
    progress_.begin_series(0,
                           fmt::format("{} of {}", name(call_.collective), show_bytes(task_.sizes.back())));
    launch::write_encoded(task_.signal("ready", rank),
                          ReadyRank{::getpid(), sockets.threads(), backend_.describe()["library"]});
    await("go");

    for (const bench::Fault& fault : task_.faults) injector_.start(fault);
    sockets.begin(task_.delay);
    align();
    Json figures = Json::object();
    Measurements swept;
    sweeps ? sweep(swept.series) : loop(figures);
    // An MPI rank that has its result may still hold data for others, and sends it only while in MPI.
    align();
    write_file(task_.signal("measured", rank), "");
    await("release");

    for (const auto& [name, count] : sockets.end()) figures[name] = count;
    if (sweeps && rank == 0) write_measurements(task_.signal("series"), swept);
    if (!sweeps) {
      if (injector_.spoils_data()) data.spoil(call_);
      figures["wrong"] = data.verify(call_).elements;
    }
    align();
    launch::write_encoded(task_.signal("figures", rank), figures);
  }

 private:
  void await(std::string_view signal) const {
    while (!exists(task_.signal(signal))) std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }

  void align() {
    progress_.count_call();
    backend_.align();
  }

  /// NCCL starts its socket helpers at the first large message, so they can be found only after this.
  void warm_up(bench::DataCheck& data, int calls) {
    if (!task_.range.empty()) NvtxRange::prepare();
    data.clear(call_);
    align();
    for (int call = 0; call < calls; ++call) backend_.launch(call_);
    backend_.wait();
    data.clear(call_);
    align();
  }

  void loop(Json& figures) {
    using Clock = std::chrono::steady_clock;
    const NvtxRange range{task_.range};
    const Clock::time_point began = Clock::now();
    for (int iteration = 0; iteration < task_.iterations; ++iteration) {
      injector_.before_collective();
      progress_.count_call();
      backend_.launch(call_);
    }
    const Clock::time_point returned = Clock::now();
    backend_.wait();
    const Clock::time_point ended = Clock::now();
    figures = {{"host_us", to_us(returned - began)}, {"total_us", to_us(ended - began)}};
  }

  /// As nccl-tests with -a 3: one batch for each size and cycle, and the slowest rank's time.
  void sweep(std::vector<Series>& all) {
    const bench::SweepSpec stage{.collectives = {call_.collective},
                                 .sizes = task_.sizes,
                                 .in_place = true,
                                 .cycles = task_.cycles,
                                 .as_nccl_tests = true,
                                 .method = {.over_ranks = bench::OverRanks::most,
                                            .warm_ups = task_.warmups,
                                            .iterations = task_.iterations,
                                            .precision = 0,
                                            .fewest_samples = 1,
                                            .most_samples = 1,
                                            .memory = bench::Memory::plain}};
    const std::vector<bench::RankPlace> places =
        bench::gather_places(world_.place(backend_.rank()), backend_);
    const NvtxRange range{task_.range};
    bench::sweep({.stages = {stage}}, backend_, places, injector_, progress_,
                 [&all](const Series& series) { all.push_back(series); });
  }

  const LabTask& task_;
  bench::World& world_;
  bench::Backend& backend_;
  bench::ProgressLog& progress_;
  bench::Injector injector_{world_, backend_};
  bench::Call call_ = bench::call_of_size(task_.collective, task_.sizes.back(), backend_.ranks());
};

}  // namespace

void run_replicate(const LabTask& task, bench::OwnRanks& ranks) {
  ranks.each_connected([&](bench::Backend& backend, bench::ProgressLog& progress) {
    RankRun(task, ranks.world(), backend, progress).run();
  });
}

}  // namespace collsight::lab
