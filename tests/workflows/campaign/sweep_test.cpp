// `collsight bench` filling cost tables, with real Open MPI ranks.
#include "model/cost_table.hpp"
#include "model/measurements_file.hpp"
#include "workflows/check/rig.hpp"

namespace collsight::test {
namespace {

class TableSweep : public Rig {
 protected:
  [[nodiscard]] Outcome bench(const std::string& options) const {
    return run("collsight bench -n 6 -w 1 " + options);
  }
  [[nodiscard]] std::vector<CostRow> rows(const std::string& table = "t/hcom_allReduce_.csv") const {
    return read_cost_rows(scratch / table);
  }
};

TEST_F(TableSweep, WritesEachCollectivesTableInMsmodelingsFormAndPredictReadsIt) {
  const Outcome outcome = bench(
      "--ranks 4 --grid-shape 48 8 2 --num-devices 4 2 --bytes-grid 1024 4K --do-run "
      "--output-dir t --output all.jsonl");
  ASSERT_EQ(outcome.status, 0) << outcome;
  for (const Collective collective : kTabledCollectives) {
    const std::string time = ",[0-9]+\\.[0-9][0-9],[0-9]+\\.[0-9][0-9]\n";
    std::string form = "message_bytes,num_devices,dtype,topology_tier,Duration.us.,bandwidth_gbps\n";
    for (const char* row : {"1024,4,DT_BF16,1", "4096,4,DT_BF16,1", "1024,2,DT_BF16,2", "4096,2,DT_BF16,2"})
      form += row + time;
    EXPECT_THAT(scratch.read("t/" + cost_table_name(collective)), testing::MatchesRegex(form));
  }
  const Series gathered = read_measurements(scratch / "all.jsonl").series.at(4);
  EXPECT_EQ(gathered.collective, Collective::all_gather);
  EXPECT_EQ(gathered.size, 4 * 1024);
  const Outcome predicted = run("collsight predict --table t --op all_gather --bytes 4K --ranks 4 --json");
  EXPECT_EQ(nlohmann::json::parse(predicted.out)["time_us"], rows("t/hcom_allGather_.csv").at(0).time_us);
}

TEST_F(TableSweep, SmallGroupReallyCrossesTheTierThatItIsFiledUnder) {
  const Outcome outcome = bench(
      "--ranks 4 --grid-shape 2,2 --num-devices 2 --topology-tier 0,1 --ops all_reduce "
      "--bytes-grid 64 --output-csv one.csv --output all.jsonl");
  const Measurements measured = read_measurements(scratch / "all.jsonl");
  EXPECT_THAT(measured.series.at(0).members, testing::ElementsAre(0, 2)) << outcome;
  EXPECT_THAT(measured.series.at(1).members, testing::ElementsAre(0, 1));
  EXPECT_EQ(rows("one.csv").at(0).tier, 0);
}

TEST_F(TableSweep, OverheadFromAFileIsAddedOnlyToItsPair) {
  scratch.write("overhead.csv", "op;num_devices;overhead_us\nAllReduce;2;900000,5\n");
  const Outcome outcome = bench(
      "--ranks 3 --num-devices 2,3 --ops all_reduce --bytes-grid 64 --dispatch-overhead overhead.csv "
      "--output-dir t");
  EXPECT_GT(rows().at(0).time_us, 900000.5) << outcome;
  EXPECT_LT(rows().at(1).time_us, 900000);
}

TEST_F(TableSweep, MeasuredOverheadIsTheSameForEverySize) {
  const Outcome outcome =
      bench("--ranks 2 --ops all_reduce --bytes-grid 64,1K --dispatch-overhead measure --json");
  const nlohmann::json filled = nlohmann::json::parse(outcome.out)["rows"];
  ASSERT_EQ(filled.size(), 2) << outcome;
  EXPECT_GT(filled[0]["overhead_us"], 0);
  EXPECT_EQ(filled[0]["overhead_us"], filled[1]["overhead_us"]);
}

TEST_F(TableSweep, WrongDataGetsNoRow) {
  EXPECT_EQ(bench("--ranks 2 --ops all_reduce --bytes-grid 64 --inject wrong-data=1 --output-dir t").status,
            1);
  EXPECT_TRUE(rows().empty());
}

TEST_F(TableSweep, InterruptedSweepKeepsItsRowsAndResumes) {
  const std::string options =
      "-n 6 -w 1 --ranks 2 --ops all_reduce --bytes-grid 64,128,256,512 --output-dir t ";
  const Outcome outcome = run("collsight bench --inject late-rank=0:40 " + options +
                              "& await ^64, t/hcom_allReduce_.csv; kill -INT $!; wait $!");
  ASSERT_EQ(outcome.status, 130) << outcome;
  const std::string before = scratch.read("t/hcom_allReduce_.csv");
  EXPECT_LT(rows().size(), 4);
  EXPECT_EQ(run("collsight bench --resume " + options).status, 0);
  EXPECT_THAT(scratch.read("t/hcom_allReduce_.csv"), testing::StartsWith(before));
  EXPECT_EQ(rows().size(), 4);
}

TEST_F(TableSweep, RanksResumeTogetherThoughOnlyTheFirstSeesTheTable) {
  const Outcome outcome = run(R"sh(
    sweep() {
      mpirun --oversubscribe --mca plm_rsh_agent false --mca mpi_yield_when_idle 1 -n 2 sh -c \
        "collsight bench -n 6 --ops all_reduce --bytes-grid $1 --resume --output-dir t\$OMPI_COMM_WORLD_RANK"
    }
    sweep 128 && sweep 64,128,256 && sweep 64,128,256)sh");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("Added 2 rows"), HasSubstr("Added 0 rows")));
  EXPECT_EQ(rows("t0/hcom_allReduce_.csv").at(2).message, 256);
}

TEST_F(TableSweep, WhatCannotRunIsRefusedBeforeAnyRankStarts) {
  scratch.write("bin/mpirun.openmpi", "#!/bin/sh\ntouch started\n");
  scratch.write("other.csv", "a,b\n");
  for (const auto& [options, reason] : std::vector<std::pair<std::string, std::string>>{
           {"--grid-shape 48 8 2 --num-devices 4 --topology-tier 2", "exceeds span size 2"},
           {"--grid-shape 48 8 2 --num-devices 16", "the world has 4"},
           {"--grid-shape 48 8 2 --num-devices 2 --topology-tier 0", "needs 17 ranks"},
           {"--num-devices 2 --topology-tier 0", "cannot cross tier 0"},
           {"--grid-shape 2,2 --topology-tier 2", "no tier 2"},
           {"--bytes-grid 512G", "do not fit"},
           {"--bytes-grid 1", "the plan is empty"},
           {"--output-csv t.csv", "single collective"},
           {"--ops all_reduce --output-csv other.csv", "other.csv:1: cannot add rows"},
           {"--ops all_reduce -d half", "use --dtype"}}) {
    const Outcome outcome = run("chmod +x bin/*; PATH=$PWD/bin:$PATH collsight bench " + options);
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_THAT(outcome.err, HasSubstr(reason));
  }
  EXPECT_FALSE(std::filesystem::exists(scratch / "started"));
}

}  // namespace
}  // namespace collsight::test
