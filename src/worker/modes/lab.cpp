#include "worker/modes/lab.hpp"

#include <unistd.h>

#include <thread>

#include "model/measurements_file.hpp"
#include "worker/data_check.hpp"
#include "worker/modes/nvtx_range.hpp"
#include "worker/rank_locations.hpp"
#include "worker/socket_probe.hpp"
#include "worker/sweep.hpp"

namespace collsight::lab {
namespace {

using socket_probe::ThreadTotals;

void await_signal(const LabTask& task, std::string_view signal) {
  while (!exists(task.signal(signal))) std::this_thread::sleep_for(std::chrono::milliseconds{2});
}

void add_socket_counts(Json& figures, bench::TotalsByThread before, const bench::TotalsByThread& after) {
  for (const auto& [name, member] : {std::pair{"delayed_calls", &ThreadTotals::delayed_calls},
                                     {"recv_bytes", &ThreadTotals::recv_bytes},
                                     {"recv_calls", &ThreadTotals::recv_calls},
                                     {"send_bytes", &ThreadTotals::send_bytes},
                                     {"send_calls", &ThreadTotals::send_calls}}) {
    std::uint64_t sum = 0;
    for (const auto& [thread, totals] : after) sum += totals.*member - before[thread].*member;
    figures[name] = sum;
  }
}

/// NCCL starts its socket helpers at the first large message, so they can be found only after this.
void warm_up(bench::ConnectedRank& rank, const bench::Call& call, int calls, bench::DataCheck& data) {
  data.clear(call);
  rank.align();
  for (int made = 0; made < calls; ++made) rank.backend.launch(call);
  rank.backend.wait();
  data.clear(call);
  rank.align();
}

Json time_loop(const LabTask& task, bench::ConnectedRank& rank, const bench::Call& call) {
  using Clock = std::chrono::steady_clock;
  const NvtxRange range{task.range};
  const Clock::time_point began = Clock::now();
  for (int iteration = 0; iteration < task.iterations; ++iteration) {
    rank.injector.before_collective();
    rank.progress.count_call();
    rank.backend.launch(call);
  }
  const Clock::time_point returned = Clock::now();
  rank.backend.wait();
  const Clock::time_point ended = Clock::now();
  return {{"host_us", to_us(returned - began)}, {"total_us", to_us(ended - began)}};
}

/// As nccl-tests with -a 3: one batch for each size and cycle, and the slowest rank's time.
Measurements time_sweep(const LabTask& task, bench::ConnectedRank& rank) {
  const bench::SweepSpec stage{.collectives = {task.collective},
                               .sizes = task.sizes,
                               .in_place = true,
                               .cycles = task.cycles,
                               .as_nccl_tests = true,
                               .method = {.over_ranks = bench::OverRanks::most,
                                          .warm_ups = task.warmups,
                                          .iterations = task.iterations,
                                          .precision = 0,
                                          .fewest_samples = 1,
                                          .most_samples = 1,
                                          .memory = bench::Memory::plain}};
  const std::vector<bench::RankPlace> places = bench::gather_places(rank.world, rank.backend);
  const NvtxRange range{task.range};
  Measurements all;
  bench::sweep({.stages = {stage}}, rank, places,
               [&all](const Series& series) { all.series.push_back(series); });
  return all;
}

void run_rank(const LabTask& task, bench::ConnectedRank& rank) {
  const int number = rank.backend.rank();
  const bool sweeps = task.cycles > 0;
  const Bytes size = task.sizes.back();
  const bench::Call call = bench::call_of_size(task.collective, size, rank.backend.ranks());
  // Where a process holds one rank, all its threads are that rank's.
  const auto owner = rank.world.own_ranks().size() > 1 ? std::optional(number) : std::nullopt;
  rank.backend.reserve(size);
  bench::DataCheck data(rank.backend, size);
  if (!task.range.empty()) NvtxRange::prepare();
  warm_up(rank, call, sweeps ? 1 : task.warmups, data);
  rank.progress.begin_series(0, fmt::format("{} of {}", name(task.collective), show_bytes(size)));
  ReadyRank ready{.pid = ::getpid(), .library = rank.backend.describe()["library"]};
  for (const auto& [thread, totals] : bench::socket_totals(owner)) ready.threads.push_back(thread);
  launch::write_encoded(task.signal("ready", number), ready);
  await_signal(task, "go");

  for (const bench::Fault& fault : task.faults) rank.injector.start(fault);
  const bench::TotalsByThread before = bench::socket_totals(owner);
  const bool probed = bench::set_socket_delay(task.delay);
  rank.align();
  Json figures = sweeps ? Json::object() : time_loop(task, rank, call);
  const Measurements swept = sweeps ? time_sweep(task, rank) : Measurements{};
  // An MPI rank that has its result may still hold data for others, and sends it only while in MPI.
  rank.align();
  write_file(task.signal("measured", number), "");
  await_signal(task, "release");

  bench::set_socket_delay("");
  if (probed) add_socket_counts(figures, before, bench::socket_totals(owner));
  if (sweeps && number == 0) write_measurements(task.signal("series"), swept);
  if (!sweeps) {
    if (rank.injector.has_started(bench::FaultKind::wrong_data)) data.spoil(call);
    figures["wrong"] = data.verify(call).elements;
  }
  rank.align();
  launch::write_encoded(task.signal("figures", number), figures);
}

}  // namespace

void run_replicate(const LabTask& task, bench::OwnRanks& ranks) {
  ranks.each_connected([&task](bench::ConnectedRank& rank) { run_rank(task, rank); });
}

}  // namespace collsight::lab
