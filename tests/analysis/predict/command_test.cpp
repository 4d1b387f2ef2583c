// `collsight predict`, on tables as people have them.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/shell.hpp"
#include "support/synthetic.hpp"

namespace collsight::test {
namespace {

using testing::HasSubstr;

class Predict : public testing::Test {
 protected:
  /// Each time is 10 µs and one for every 1,000 bytes; at tier 0, twice that.
  Predict() {
    write("hcom_allReduce_.csv",
          "1000,8,DT_BF16,1,11,0\n4000,8,DT_BF16,1,14,0\n16000,8,DT_BF16,1,26,0\n"
          "1000,16,DT_BF16,1,11,0\n4000,16,DT_BF16,1,14,0\n1000,16,DT_BF16,0,22,0\n4000,16,DT_BF16,0,28,0\n");
    write("hcom_allGather_.csv", "1000,8,DT_BF16,1,11,0\n4000,8,DT_BF16,1,14,0\n1000,8,DT_INT8,1,5,0\n");
  }

  void write(const std::string& name, const std::string& rows) const {
    scratch.write("t/" + name,
                  "message_bytes,num_devices,dtype,topology_tier,Duration(us),bandwidth_gbps\n" + rows);
  }
  [[nodiscard]] Outcome run(const std::string& options) const {
    return scratch.run("collsight predict " + options);
  }
  [[nodiscard]] nlohmann::json ask(const std::string& options) const {
    const Outcome outcome = run(options + " --json");
    EXPECT_EQ(outcome.err, "");
    return nlohmann::json::parse(outcome.out);
  }

  Scratch scratch;
};

TEST_F(Predict, GivesATimeBetweenRowsWithItsInterval) {
  const auto json = ask("--table t/hcom_allReduce_.csv --op all_reduce --bytes 8000 --ranks 8");
  EXPECT_EQ(json["time_us"], 18);
  EXPECT_LT(json["low_us"], 18);
  EXPECT_GT(json["high_us"], 18);
  EXPECT_EQ(json["extrapolated"], false);
  EXPECT_THAT(run("--table t --op AllReduce --bytes 8000 --ranks 8").out,
              testing::StartsWith("all_reduce of 7.81 KiB in bfloat16 on 8 ranks at tier 1: 18 µs (90%: "));
}

TEST_F(Predict, AllGatherRowsHoldOneRanksShare) {
  EXPECT_EQ(ask("--table t --op all_gather --bytes 32000 --dtype torch.bfloat16")["time_us"], 14);
}

TEST_F(Predict, MarksExtrapolationInSizeAndInRanks) {
  const auto larger = ask("--table t --op all_reduce --bytes 64000 --ranks 8");
  EXPECT_EQ(larger["time_us"], 74);
  EXPECT_TRUE(larger["extrapolated"] && larger["extrapolated_size"] && !larger["extrapolated_ranks"]);
  const auto more = ask("--table t --op all_reduce --bytes 4000 --ranks 64 --topology-tier 0");
  EXPECT_GT(more["time_us"], 28);
  EXPECT_TRUE(more["extrapolated"] && more["extrapolated_ranks"] && !more["extrapolated_size"]);
  EXPECT_GT(more["high_us"].get<double>() / more["low_us"].get<double>(), 3);
}

TEST_F(Predict, AsksWhereTheTableHasSeveralAnswers) {
  EXPECT_THAT(run("--table t --op all_reduce --bytes 4000 --ranks 16").err,
              HasSubstr("--topology-tier: 0, 1"));
  EXPECT_EQ(ask("--table t --op all_reduce --bytes 4000 --ranks 16 --topology-tier 0")["time_us"], 28);
  EXPECT_THAT(run("--table t --op all_gather --bytes 8000").err, HasSubstr("--dtype: int8, bfloat16"));
  EXPECT_THAT(run("--table t --op all_reduce --bytes 8000").err, HasSubstr("--ranks: 8, 16"));
  EXPECT_THAT(run("--table t --op broadcast --bytes 8").err,
              HasSubstr("no broadcast; it has all_gather, all_reduce"));
}

TEST_F(Predict, ReadsASpreadsheetsTableAndNamesABadLine) {
  scratch.write("saved.csv",
                "\xEF\xBB\xBFOur cluster\r\n\r\nMessage_Bytes;num_devices;Duration(us)\r\n1000;8;11,5\r\n");
  EXPECT_EQ(ask("--table saved.csv --op all_reduce --bytes 1000")["time_us"], 11.5);
  write("hcom_alltoallv_.csv", "1000,8,DT_BF16,1,11,0\n4000,8,DT_BF16,1,nan,0\n");
  const Outcome outcome = run("--table t --op all_to_all --bytes 1000");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("hcom_alltoallv_.csv:3: Duration(us) is \"nan\""));
}

TEST_F(Predict, SeesTheProtocolStepInRealMeasurements) {
  ASSERT_EQ(scratch.run("tar xf $SOURCE/tests/fixtures/check-threads-starved-proxy.tar.gz").status, 0);
  const auto json = ask("--table check-threads-starved-proxy --op all_reduce --bytes 100K");
  EXPECT_EQ(json["at_step"], true);
  EXPECT_EQ(json["below"]["protocol"], "ll");
  EXPECT_EQ(json["above"]["protocol"], "simple");
}

/// Ranks compute, and then all-reduce for 800 µs.
class PredictJob : public Predict {
 protected:
  void write_flat_table(const std::string& time_us) const {
    std::string rows;
    for (const char* size : {"1", "1024", "1048576", "1073741824"})
      rows += size + (",4,DT_FLOAT,0," + time_us) + ",0\n";
    write("hcom_allReduce_.csv", rows);
  }
};

TEST_F(PredictJob, WaitingForALateRankIsNotASlowCollective) {
  write_synthetic(scratch / "job", {.faults = {{.rank = 2, .delay = std::chrono::milliseconds{20}}}});
  write_flat_table("800");
  const auto json = ask("--table t job");
  EXPECT_EQ(json["time_us"], 100 * 800);
  EXPECT_NEAR(json["ratio"], 1, 0.1);
  EXPECT_EQ(json["items"][0]["slower"], false);
  EXPECT_EQ(run("--table t job").status, 0);
}

TEST_F(PredictJob, ShowsWhereTheJobRanSlowerThanTheTable) {
  write_synthetic(scratch / "job", {});
  write_flat_table("200");
  const Outcome outcome = run("--table t job");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, testing::StartsWith("The job ran slower than the table. Worst: all_reduce"));
  EXPECT_NEAR(ask("--table t job")["items"][0]["excess_us"], 100 * 600, 5000);
}

TEST_F(PredictJob, ExtrapolatedPriceAccusesNobody) {
  write_synthetic(scratch / "job", {});
  write("hcom_allReduce_.csv", "1,2,DT_BF16,0,1,0\n1073741824,2,DT_BF16,0,2,0\n");
  const Outcome outcome = run("--table t job");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("Cannot tell"), HasSubstr("priced as bfloat16")));
}

}  // namespace
}  // namespace collsight::test
