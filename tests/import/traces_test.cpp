#include <random>

#include "import/imported.hpp"
#include "trace/recording.hpp"

namespace collsight::test {
namespace {

using Traces = Imported;

struct Kernel {
  double start_us = 0;
  double length_us = 0;
  std::size_t seq = 0;
};
using Job = std::vector<std::vector<Kernel>>;

/// Ranks work for about 20 ms between all-reduces of 1 ms. Every `group` of them has its own.
Job steps_of(int ranks, int late, int group = 4) {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp,cert-msc32-c)
  std::uniform_real_distribution jitter(0.0, 1.0);
  Job job(ranks);
  for (int first = 0; first < ranks; first += group) {
    double now = 1e6;
    for (std::size_t seq = 0; seq < 60; ++seq) {
      const double ready = now + 16e3 + 8e3 * jitter(random);
      now = ready + 1100 + (late >= first && late < first + group ? 10e3 : 0);
      for (int rank = first; rank < first + group; ++rank) {
        const double start = ready + 100 * jitter(random) + (rank == late ? 10e3 : 0);
        job[rank].push_back({start, now + 10 * jitter(random) - start, seq});
      }
    }
  }
  return job;
}

enum class Detail : std::uint8_t { names, arguments, numbers };

json kernel_event(const Kernel& kernel, const json& arguments = json::object()) {
  json event{{"ph", "X"},
             {"cat", "kernel"},
             {"name", "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)"},
             {"ts", kernel.start_us},
             {"dur", kernel.length_us},
             {"args", arguments}};
  event["args"]["stream"] = 20;
  return event;
}

json call_arguments(const std::string& name, int input, int output, int ranks,
                    const std::string& type = "Float") {
  return {{"Collective name", name},
          {"In msg nelems", input},
          {"Out msg nelems", output},
          {"Group size", ranks},
          {"dtype", type},
          {"Process Group Name", "0"},
          {"Process Group Description", "default_pg"}};
}

json kineto_file(const json& events, std::size_t rank, std::size_t world) {
  return {{"schemaVersion", 1},
          {"distributedInfo", {{"backend", "nccl"}, {"rank", rank}, {"world_size", world}}},
          {"traceEvents", events}};
}

/// Each rank's profile begins with another kernel, on a clock of its own.
void write_kineto(const Scratch& scratch, const std::string& folder, const Job& job, Detail detail) {
  for (std::size_t rank = 0; rank < job.size(); ++rank) {
    json events = json::array();
    for (const Kernel& kernel : std::span(job[rank]).subspan(rank % 3)) {
      json arguments = detail == Detail::names
                           ? json::object()
                           : call_arguments("allreduce", 1024, 1024, static_cast<int>(job.size()));
      if (detail == Detail::numbers) arguments["Seq"] = 500 + kernel.seq;
      events.push_back(kernel_event(kernel, arguments));
    }
    json file = kineto_file(events, rank, job.size());
    file["baseTimeNanoseconds"] =
        1'700'000'000'000'000'000 + std::int64_t{70'000'000} * static_cast<std::int64_t>(rank);
    scratch.write(fmt::format("{}/{}.json", folder, rank), file.dump(rank % 2 == 0 ? 1 : -1));
  }
}

TEST_F(Traces, JoinedProfilesAreNotTakenForOneRanks) {
  write_kineto(scratch, "late", steps_of(4, 2), Detail::numbers);
  EXPECT_THAT(scratch.run("cat late/* | collsight why -").err, HasSubstr("a second file begins here"));
}

TEST_F(Traces, KinetoNamesTheLateRankWhateverItsClocksAndDetail) {
  for (const Detail detail : {Detail::names, Detail::arguments, Detail::numbers}) {
    write_kineto(scratch, "late", steps_of(4, 2), detail);
    const json verdict = why("late");
    ASSERT_THAT(findings_in(verdict), ElementsAre("late_rank 2"));
    EXPECT_NEAR(verdict["findings"][0]["lost_us"].get<double>(), 57 * 10e3, 20e3);
    EXPECT_EQ(verdict["ops"], 58);
    write_kineto(scratch, "well", steps_of(4, -1), detail);
    EXPECT_EQ(why("well")["verdict"], "healthy");
  }
  EXPECT_THAT(run("report late -o -").out, HasSubstr("Rank 2 is late"));
  EXPECT_EQ(json_of("explain late --seq 520 --json")["rank"], 2);
  const json some = why("well/0.json well/1.json");
  EXPECT_EQ(json({some["verdict"], some["missing_ranks"]}), json::parse(R"(["undecided",[2,3]])"));
  EXPECT_EQ(why("late/2.json")["budget"], nullptr);
}

TEST_F(Traces, KernelsOnOneStreamAreSortedIntoTheirGroups) {
  write_kineto(scratch, "job", steps_of(8, 5), Detail::names);
  const json verdict = why("job");
  EXPECT_THAT(findings_in(verdict), ElementsAre("late_rank 5"));
  ASSERT_EQ(verdict["communicators"].size(), 2U);
  EXPECT_EQ(verdict["communicators"][0]["ranks"], 4);
}

TEST_F(Traces, TheKernelsOfRealJobsGiveTheVerdictsOfTheirRecordings) {
  for (const std::string fixture : {"ddp-late-cpu", "ddp-late-gpu", "ddp-late-steps"}) {
    ASSERT_EQ(scratch.run("tar xf $SOURCE/tests/fixtures/" + fixture + ".tar.gz").status, 0);
    const Trace trace = read_recording(scratch / fixture);
    Job job;
    for (const Member& member : trace.communicators.front().members) {
      std::vector<Kernel>& own = job.emplace_back();
      for (const Op& op : member.collectives) {
        if (op.timed() && op.function == Collective::all_reduce)
          own.push_back({to_us(op.start), to_us(op.end - op.start), op.seq});
      }
    }
    write_kineto(scratch, "profile", job, Detail::arguments);
    EXPECT_EQ(findings_in(why("profile")), findings_in(why(fixture))) << fixture;
  }
}

TEST_F(Traces, KinetoSizesAreThoseOfNcclTests) {
  json events = json::array();
  for (const json& arguments : {call_arguments("_allgather_base", 100, 400, 4),
                                call_arguments("_reduce_scatter_base", 400, 100, 4, "BFloat16"),
                                call_arguments("all_to_allv", 401, 7, 4, "Long"),
                                call_arguments("broadcast", 3, 3, 4, "Short"), json::object()}) {
    events.push_back(
        kernel_event({1682725898094377.0 + 100.0 * static_cast<double>(events.size()), 30.125}, arguments));
  }
  json sizes;
  for (const json& row : rows_of(kineto_file(events, 0, 4).dump())) {
    sizes[row["collective"].get<std::string>()] = row["size_bytes"];
    EXPECT_EQ(row["duration_us"], 30.125);
  }
  EXPECT_EQ(
      sizes,
      json::parse(
          R"({"all_gather":1600,"reduce_scatter":800,"all_to_all":3208,"broadcast":6,"all_reduce":null})"));
  EXPECT_EQ(rows_of(replaced(kineto_file(events, 0, 4).dump(), "\"Float", "\"Float4"))[0]["size_bytes"],
            nullptr);
  EXPECT_THAT(run("export a.log").err, HasSubstr("\"Float4\" is not known"));
}

TEST_F(Traces, ARankThatWaitsForAMessageIsNotBlamed) {
  // Rank 0 is late with its send to rank 1, which is then late for its all-reduce with rank 2.
  std::vector<json> events(3, json::array());
  const Job job = steps_of(4, -1);
  for (const Kernel& step : job[0]) {
    const double at = 2 * step.start_us;
    const auto add = [&](std::size_t rank, const char* name, double start, double end) {
      json arguments = call_arguments(name, 8, 8, 2);
      const bool reduces = std::string_view(name) == "allreduce";
      arguments.update({{"Process Group Name", reduces ? "2" : "1"},
                        {"Process Group Ranks", reduces ? "[1, 2]" : "[0, 1]"},
                        {"Dst Rank", 1},
                        {"Src Rank", 0}});
      events[rank].push_back(kernel_event({at + start, end - start}, arguments));
    };
    add(0, "send", 10e3, 10.1e3);
    add(1, "recv", 0, 10.1e3);
    add(1, "allreduce", 10.2e3, 10.5e3);
    add(2, "allreduce", 200, 10.5e3);
  }
  for (std::size_t rank = 0; rank < 3; ++rank) {
    json file = kineto_file(events[rank], rank, 3);
    file["host_name"] = "node-a";
    scratch.write(fmt::format("job/{}.json", rank), file.dump());
  }
  EXPECT_THAT(findings_in(why("job")), ElementsAre("late_rank 0"));
}

TEST_F(Traces, BatchesGetTheirPeersFromTheCpusCallsAndStepsFromTheirMarks) {
  // The two stages exchange four times in a step, and stage 2 works three times as long.
  for (const int rank : {0, 1}) {
    json events = json::array();
    int id = 0;
    const auto launch = [&](double start, double end, std::initializer_list<const char*> names) {
      const double called = start - 300;
      for (const char* name : names) {
        json arguments = call_arguments(name, 4096, 4096, 2);
        arguments.update({{"External id", ++id},
                          {"Process Group Ranks", "[0, 1]"},
                          {"Dst Rank", 1 - rank},
                          {"Src Rank", 1 - rank}});
        events.push_back({{"ph", "X"},
                          {"cat", "cpu_op"},
                          {"name", "record_param_comms"},
                          {"ts", called},
                          {"dur", 5},
                          {"args", arguments}});
      }
      const json correlation{{"correlation", ++id}};
      events.push_back({{"ph", "X"},
                        {"cat", "cuda_driver"},
                        {"name", "cuLaunchKernelEx"},
                        {"ts", called + 50},
                        {"dur", 5},
                        {"args", correlation}});
      events.push_back(kernel_event({start, end - start}, correlation));
      events.back()["name"] = "ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)";
    };
    for (int step = 0; step < 6; ++step) {
      const double at = 1e6 + step * 100e3;
      events.push_back({{"ph", "X"},
                        {"cat", "user_annotation"},
                        {"name", fmt::format("ProfilerStep#{}", step)},
                        {"ts", at},
                        {"dur", 99.9e3}});
      launch(at + (rank == 0 ? 4e3 : 1e3), at + 4.1e3, {rank == 0 ? "send" : "recv"});
      for (const double met : {at + 34e3, at + 64e3})
        launch(met - (rank == 0 ? 20e3 : 0), met + 100, {"send", "recv"});
      launch(at + (rank == 0 ? 74e3 : 94e3), at + 94.1e3, {rank == 0 ? "recv" : "send"});
    }
    json file = kineto_file(events, rank, 2);
    file["host_name"] = "node-a";
    scratch.write(fmt::format("job/{}.json", rank), file.dump());
  }
  const json verdict = why("job");
  EXPECT_THAT(findings_in(verdict), ElementsAre("uneven_stages 1"));
  EXPECT_EQ(verdict.at("messages"), 6 * 6);
  EXPECT_EQ(verdict.at("iterations").at("source"), "profiler_step");
  EXPECT_EQ(verdict.at("iterations").at("count"), 6);
  EXPECT_EQ(verdict.at("iterations").at("median_us"), 100e3);
  EXPECT_EQ(verdict.at("by_rank").at(0).at("exposed_us"), nullptr);
  EXPECT_EQ(scratch.run("collsight export job | wc -l").out, "49\n") << "a row for each kernel";
}

TEST_F(Traces, StepsTakeAsLongAsTheGpuDoesThoughTheCpuRunsAhead) {
  const Job job = steps_of(4, -1);
  for (std::size_t rank = 0; rank < job.size(); ++rank) {
    json events = json::array();
    for (const Kernel& kernel : job[rank]) {
      const double called = 1e6 + 1e3 * static_cast<double>(kernel.seq);
      json arguments = call_arguments("allreduce", 1024, 1024, 4);
      arguments["correlation"] = kernel.seq;
      events.push_back({{"ph", "X"},
                        {"cat", "user_annotation"},
                        {"name", "ProfilerStep#1"},
                        {"ts", called},
                        {"dur", 999}});
      events.push_back({{"ph", "X"},
                        {"cat", "cuda_driver"},
                        {"name", "cuLaunchKernelEx"},
                        {"ts", called + 500},
                        {"dur", 5},
                        {"args", {{"correlation", kernel.seq}}}});
      events.push_back(kernel_event(kernel, arguments));
    }
    scratch.write(fmt::format("job/{}.json", rank), kineto_file(events, rank, 4).dump());
  }
  const json iterations = why("job").at("iterations");
  EXPECT_EQ(iterations.at("source"), "profiler_step");
  EXPECT_NEAR(iterations.at("median_us").get<double>(), 21e3, 1.5e3);
}

TEST_F(Traces, LongTracesAreReadAroundTheirDamage) {
  constexpr std::size_t kKernels = 3000;
  std::string file = "{\"traceEvents\": [\n";
  for (std::size_t at = 0; at < kKernels; ++at) {
    file += R"({"cat": "cpu_op", "name": "a\"}, {\"b\\", "args": {"list": [{}, {"c": "}, {"}]}},)"
            "\n";
    file += kernel_event({100.0 * static_cast<double>(at), 5}).dump() + ",\n";
  }
  file += R"({"ph": "M"}], "distributedInfo": {"rank": 3, "world_size": 4}})";
  const json all = rows_of(file);
  EXPECT_EQ(all.size(), kKernels);
  EXPECT_EQ(all.back()["rank"], 3);

  const std::string spoilt =
      replaced(replaced(file, "\"ts\":100000.0", "\"ts\":NaN"), "\"ts\":200000.0", "\"ts\":null");
  EXPECT_EQ(rows_of(spoilt).size(), kKernels - 2);
  EXPECT_THAT(run("export a.log").err,
              AllOf(HasSubstr("2 rows: a.log:2003: it is not valid JSON; line 4003: a GPU event lacks")));
  scratch.write("a.log", file);
  const Outcome cut = scratch.run("gzip < a.log | head -c 9000 | collsight why -");
  EXPECT_THAT(cut.out, HasSubstr("Cut short")) << cut;
}

TEST_F(Traces, AProfileWithoutKernelsSaysSo) {
  scratch.write("a.json",
                R"({"distributedInfo": {"backend": "gloo", "rank": 0}, "traceEvents": [{"cat": "cpu_op"}]})");
  EXPECT_THAT(refusal("why a.json"), HasSubstr("no GPU kernels"));
}

TEST_F(Traces, LaterProfilesOfTheSameRanksAreOtherRuns) {
  write_kineto(scratch, "all/first", steps_of(4, 1), Detail::numbers);
  Job later = steps_of(4, 3);
  for (std::vector<Kernel>& kernels : later) {
    for (Kernel& kernel : kernels) kernel.start_us += 60e6;
  }
  write_kineto(scratch, "all/second", later, Detail::numbers);
  ASSERT_EQ(scratch.run("gzip -k all/second/0.json").status, 0);
  EXPECT_THAT(findings_in(why("all")), ElementsAre("late_rank 3"));
  EXPECT_THAT(findings_in(why("all --run 2")), ElementsAre("late_rank 1"));
}

TEST_F(Traces, VTimelineLinesArePairedInAnyOrderAndAcrossFiles) {
  const Job job = steps_of(4, 1);
  for (std::size_t rank = 0; rank < job.size(); ++rank) {
    std::vector<std::string> lines;
    for (const Kernel& kernel : job[rank]) {
      for (const auto& [name, start, length] :
           {std::tuple("_Z39ncclDevKernel_AllReduce_Sum_f32_RING_LLv", kernel.start_us, kernel.length_us),
            {"gemm<1, 2>", kernel.start_us - 500, 0}}) {
        lines.push_back(fmt::format("{:.0f},{},7,KERNEL,{},B", 1e3 * start, rank, name));
        lines.push_back(fmt::format("{:.0f},{},7,KERNEL,{},E", 1e3 * (start + length), rank, name));
      }
    }
    std::shuffle(lines.begin(), lines.end(), std::mt19937(rank));
    const std::string stem = fmt::format("logs/cupti/node-{}/rank_{}", rank / 2, rank % 2);
    scratch.write(stem + ".1.log", joined(std::span(lines).first(101), "\n"));
    scratch.write(stem + ".log", joined(std::span(lines).subspan(101), "\n") +
                                     (rank == 0 ? "\n9,0,7,KERNEL,alone,B\n9,0,7,KER" : ""));
  }
  const json verdict = why("logs");
  ASSERT_THAT(findings_in(verdict), ElementsAre("late_rank 1"));
  EXPECT_EQ(json({verdict["findings"][0]["host"], verdict["ops"], verdict["source"]["unread_rows"]}),
            json({"node-0", 60, 2}));
}

TEST_F(Traces, InspectorNamesTheLateRankWithOrWithoutStarts) {
  const Job job = steps_of(4, 3);
  for (const bool verbose : {false, true}) {
    for (std::size_t rank = 0; rank < job.size(); ++rank) {
      std::string log;
      for (const Kernel& kernel : job[rank]) {
        if (kernel.seq % 20 == rank) continue;
        const auto start = static_cast<std::int64_t>(kernel.start_us) + 1'700'000'000'000'000;
        json record{{"header", {{"id", "0x7f8c49"}, {"rank", rank}, {"n_ranks", 4}, {"nnodes", 2}}},
                    {"metadata",
                     {{"dump_timestamp_us", start + 100'000 - start % 50'000},
                      {"hostname", rank < 2 ? "a" : "b"},
                      {"pid", rank}}},
                    {"coll_perf",
                     {{"coll", "ReduceScatter"},
                      {"coll_sn", kernel.seq},
                      {"coll_msg_size_bytes", 1000},
                      {"coll_exec_time_us", static_cast<int>(kernel.length_us)}}}};
        if (verbose) record["coll_perf"]["event_trace_ts"]["kernel_events"] = {{{"kernel_start_ts", start}}};
        log += record.dump() + (kernel.seq == 10 && rank == 0 ? "\n{\"header\": {\"id\n" : "\n");
      }
      scratch.write(fmt::format("logs/pid{}.log", rank), log);
    }
    const json verdict = why("logs");
    ASSERT_THAT(findings_in(verdict), ElementsAre("late_rank 3")) << verbose;
    EXPECT_EQ(json({verdict["findings"][0]["host"], verdict["ops"], verdict["source"]["unread_rows"]}),
              json({"b", 48, 1}));
    const json row = rows("logs")[0];
    EXPECT_EQ(json({row["size_bytes"], row["count"], row["dtype"], row["seq"], row["duration_us"]}),
              json({4000, nullptr, nullptr, 1, static_cast<int>(job[0][1].length_us)}));
  }
}

}  // namespace
}  // namespace collsight::test
