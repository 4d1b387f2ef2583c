#include "inputs.hpp"

#include <fmt/core.h>

#include <random>

#include "base/files.hpp"
#include "model/measurements_file.hpp"
#include "support/synthetic.hpp"

namespace collsight::scale {
namespace {

using Path = std::filesystem::path;

constexpr int kRanksPerHost = 8;
constexpr int kLateRank = 3;

/// From 0 to 1.
double noise() {
  static std::mt19937 random(1);  // NOLINT(cert-msc51-cpp,cert-msc32-c)
  return std::uniform_real_distribution()(random);
}

double time_us(Bytes size) { return (30 + static_cast<double>(size) / 5e4) * (1 + 0.02 * noise()); }

template <class Line>
std::string lines(int count, const Line& line) {
  std::string text;
  for (int at = 0; at < count; ++at) text += line(at);
  return text;
}

void write_recording(const Path& folder, test::SyntheticJob job) {
  job.ranks_per_host = kRanksPerHost;
  job.faults = {{.rank = kLateRank, .delay = std::chrono::milliseconds{3}, .from = job.iterations / 2}};
  test::write_synthetic(folder, job);
}

void write_series(const Path& file, int count) {
  Measurements measurements{.setup = {{"backend", "nccl"}}};
  for (int at = 0; at < count; ++at) {
    const bool tree = at % 2 == 1;
    Series series{.size = Bytes{4096} * (1 + at / 2), .ranks = 8, .protocol = Protocol::simple, .nodes = 1};
    series.algorithm = tree ? Algorithm::tree : Algorithm::ring;
    series.forced = tree;
    const double factor = tree && at % 40 < 20 ? 0.7 : 1;
    while (series.times_us.size() < 20) series.times_us.push_back(factor * time_us(series.size));
    measurements.series.push_back(series);
  }
  write_measurements(file, measurements);
}

std::string tests_run(int sizes) {
  return "# nThread 1 nGpus 1 minBytes 1024 maxBytes 67108864 step: 2(factor) warmup iters: 5 iters: 20\n" +
         lines(8,
               [](int rank) {
                 return fmt::format("#  Rank {0} Group 0 Pid 7{0} on a device {0} [0x07] H100\n", rank);
               }) +
         "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n" +
         lines(sizes,
               [](int at) {
                 const Bytes size = Bytes{1 << 20} * (at + 1);
                 const double us = time_us(size);
                 const std::string half = fmt::format("{:.2f} {:.2f} {:.2f} 0", us, algorithm_gbps(size, us),
                                                      bus_gbps(Collective::all_reduce, 8, size, us));
                 return fmt::format("{0} {1} float sum -1 {2} {2}\n", size, size / 4, half);
               }) +
         "# Out of bounds values : 0 OK\n# Avg bus bandwidth : 30.1\n";
}

void write_debug_log(const Path& file, int ranks) {
  write_file(file, lines(ranks, [ranks](int rank) {
               const std::string lead = fmt::format("node-{}:{}:9 [0] NCCL INFO ", rank / kRanksPerHost,
                                                    70 + rank % kRanksPerHost);
               const std::string init =
                   fmt::format("{}ncclCommInitRank comm 0x5 rank {} nranks {} cudaDev 0 commId 0xab - Init ",
                               lead, rank, ranks);
               return fmt::format("{0}START\n{1}NCCL version 2.28.9\n{1}Using network {2}\n", init, lead,
                                  rank == kLateRank ? "Socket" : "IB") +
                      lines(32,
                            [&](int channel) {
                              return fmt::format("{}Channel {:02}/0 : {}[0] -> {}[0] [send] via NET/IB/2\n",
                                                 lead, channel, rank, (rank + 1) % ranks);
                            }) +
                      init + "COMPLETE\n";
             }));
}

/// A line of some tool for a rank's part in a collective.
using CallLine = std::string (*)(int rank, int ranks, int seq, std::int64_t start_us, std::int64_t length_us);

std::string calls_of(int rank, int ranks, int calls, CallLine line) {
  return lines(calls, [&](int seq) {
    const std::int64_t ready = 1'000'000 + std::int64_t{30'000} * seq + std::int64_t{seq} * seq * 7919 % 8000;
    const std::int64_t start = ready + static_cast<int>(100 * noise()) + (rank == kLateRank ? 10'000 : 0);
    return line(rank, ranks, seq, start, ready + 11'000 + static_cast<int>(10 * noise()) - start);
  });
}

void write_kineto(const Path& folder, int ranks, int calls) {
  const CallLine event = [](int /*rank*/, int world, int /*seq*/, std::int64_t start, std::int64_t length) {
    return fmt::format(
        R"({{"ph":"X","cat":"kernel","name":"ncclDevKernel_AllReduce","ts":{},"dur":{},"args":{{"stream":7,)"
        R"("Collective name":"allreduce","In msg nelems":8,"Out msg nelems":8,"Group size":{},"dtype":"Float","Process Group Name":"0"}}}},)",
        start, length, world);
  };
  for (int rank = 0; rank < ranks; ++rank) {
    write_file(
        folder / fmt::format("{}.json", rank),
        fmt::format(R"({{"distributedInfo":{{"rank":{},"world_size":{}}},"traceEvents":[{}{{"ph":"M"}}]}})",
                    rank, ranks, calls_of(rank, ranks, calls, event)));
  }
}

std::string inspector_line(int rank, int ranks, int seq, std::int64_t start, std::int64_t length) {
  return fmt::format(
      R"({{"header":{{"id":"0x1","rank":{0},"n_ranks":{1}}},"metadata":{{"dump_timestamp_us":{2},"hostname":"n{3}","pid":{0}}},)"
      R"("coll_perf":{{"coll":"AllReduce","coll_sn":{4},"coll_msg_size_bytes":8,"coll_exec_time_us":{5}}}}})"
      "\n",
      rank, ranks, start + length, rank / kRanksPerHost, seq, length);
}

std::string vtimeline_lines(int rank, int /*ranks*/, int /*seq*/, std::int64_t start, std::int64_t length) {
  return fmt::format(
      "{1}000,{0},7,KERNEL,ncclKernel_AllReduce,B\n{2}000,{0},7,KERNEL,ncclKernel_AllReduce,E\n", rank, start,
      start + length);
}

void write_logs(const Path& folder, int ranks, int calls, CallLine line) {
  for (int rank = 0; rank < ranks; ++rank)
    write_file(folder / fmt::format("rank_{}.log", rank), calls_of(rank, ranks, calls, line));
}

/// One rank never makes the last call.
void write_dumps(const Path& folder, int ranks, int calls) {
  for (int rank = 0; rank < ranks; ++rank) {
    const std::string entries = lines(rank == kLateRank ? calls - 1 : calls, [calls](int at) {
      return fmt::format(
          R"({0}{{"pg_id":0,"process_group":["0","default_pg"],"collective_seq_id":{1},"profiling_name":"nccl:all_reduce",)"
          R"("time_created_ns":{1}000000,"input_sizes":[[4]],"output_sizes":[[4]],"input_dtypes":["Float"],"state":"{2}"}})",
          at == 0 ? "" : ",", at + 1, at + 1 < calls ? "completed" : "started");
    });
    write_file(folder / fmt::format("trace_{}.json", rank), R"({"entries":[)" + entries + "]}");
  }
}

void write_tuning_table(const Path& file, int rows) {
  write_file(file,
             "collective,size_bytes,algorithm,protocol,channels,nodes,ranks,pipeOps,regBuff,latency_us\n" +
                 lines(rows, [](int at) {
                   const Bytes size = Bytes{1024} * (1 + at / 15);
                   constexpr std::array kChoices{"default,default", "ring,ll", "tree,ll"};
                   return fmt::format("allreduce,{},{},-1,1,8,-1,-1,{:.2f}\n", size, kChoices.at(at % 3),
                                      time_us(size) * (at / 300 % 3 == at % 3 ? 0.7 : 1));
                 }));
}

void write_rules(const Path& file, int rules) {
  write_tuning_table(file.parent_path() / "sweep.csv", 900);
  write_file(file, lines(rules, [](int at) {
               return fmt::format("allreduce,{},{},tree,ll,-1,1,{},-1,-1\n", 100 * at, 100 * at + 150,
                                  at % 2 == 0 ? -1 : 8 + at % 64);
             }));
}

void write_profile(const Path& file, int rows) {
  write_file(file, "Name,Type,Duration(us)\n" + lines(rows, [](int at) {
                     return fmt::format("kernel_{},{},{:.2f}\n", at,
                                        at % 2 == 0 ? "hcom_allReduce_" : "MatMul", time_us(0));
                   }));
}

void write_study(const Path& file, int cases) {
  write_file(file, "replicates = 10\n[cases]\n" + lines(cases, [](int at) {
                     return fmt::format("case_{0} = {{ delay_us = {0} }}\n", at);
                   }));
}

}  // namespace

void write_cost_table(const Path& file, int rows) {
  write_file(file, "message_bytes,num_devices,dtype,topology_tier,Duration(us)\n" + lines(rows, [](int at) {
                     const Bytes size = Bytes{65536} * (1 + at / 4);
                     return fmt::format("{},{},DT_FLOAT,0,{:.2f}\n", size, 8 << at % 4, time_us(size));
                   }));
}

std::vector<Kind> kinds() {
  const std::vector<std::string> of_jobs{"why in",
                                         "explain in",
                                         "report in",
                                         "compare in in",
                                         "predict in --table all_reduce.csv",
                                         "export in -o out.csv",
                                         "export in -o out.json",
                                         "export in -o out.pftrace",
                                         "export in -o out.db"};
  const std::vector<std::string> of_series{"why in", "report in", "compare in in", "export in",
                                           "predict --table in --op all_reduce --bytes 3M"};
  std::vector<std::string> of_own_series = of_series;
  of_own_series.emplace_back("tune in");
  const std::vector<std::string> of_traces{"why in", "report in"};
  return {
      {"Recording", 5000, "collectives of 8 ranks",
       [](const Path& in, int count) { write_recording(in, {.ranks = 8, .iterations = count}); }, of_jobs},
      {"Recording", 128, "ranks in groups of 8",
       [](const Path& in, int count) { write_recording(in, {.ranks = count, .group = 8}); }, of_jobs},
      {"Recording with steps", 500, "collectives of 8 ranks",
       [](const Path& in, int count) {
         write_recording(
             in, {.ranks = 8, .iterations = count, .level = format::Level::steps, .gpu_kernels = true});
       },
       of_jobs},
      {"Measurements", 2000, "series", write_series, of_own_series},
      {"nccl-tests", 200, "runs",
       [](const Path& in, int count) {
         write_file(in, lines(count, [](int /*run*/) { return tests_run(30); }));
       },
       of_series},
      {"nccl-tests", 2000, "sizes", [](const Path& in, int count) { write_file(in, tests_run(count)); },
       of_series},
      {"NCCL_DEBUG", 2048, "ranks", write_debug_log, of_traces},
      {"Kineto", 2000, "collectives of 8 ranks",
       [](const Path& in, int count) { write_kineto(in, 8, count); }, of_traces},
      {"Kineto", 128, "ranks", [](const Path& in, int count) { write_kineto(in, count, 200); }, of_traces},
      {"Inspector", 128, "ranks",
       [](const Path& in, int count) { write_logs(in, count, 200, inspector_line); }, of_traces},
      {"VTimeline", 2000, "collectives of 8 ranks",
       [](const Path& in, int count) { write_logs(in, 8, count, vtimeline_lines); }, of_traces},
      {"VTimeline", 128, "ranks",
       [](const Path& in, int count) { write_logs(in, count, 200, vtimeline_lines); }, of_traces},
      {"Flight recorder", 2000, "entries of 8 ranks",
       [](const Path& in, int count) { write_dumps(in, 8, count); }, of_traces},
      {"Flight recorder", 256, "ranks", [](const Path& in, int count) { write_dumps(in, count, 100); },
       of_traces},
      {"Tuning table",
       30000,
       "rows",
       write_tuning_table,
       {"tune in", "tune in --strategy best", "tune in --report out.html"}},
      {"Rule file", 10000, "rules", write_rules, {"tune sweep.csv -o in"}},
      {"Cost table",
       4000,
       "rows",
       write_cost_table,
       {"predict --table in --op all_reduce --bytes 3M --ranks 8"}},
      {"Ascend profile",
       100000,
       "rows",
       write_profile,
       {"bench --kernel-details in --ops all_reduce --grid-shape 8 --num-devices 8 --bytes-grid 1K 64K "
        "--output-dir out"}},
      {"Study", 100, "cases", write_study, {"lab in --dry-run"}}};
}

}  // namespace collsight::scale
