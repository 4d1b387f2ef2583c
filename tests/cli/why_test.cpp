#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "support/shell.hpp"
#include "support/synthetic.hpp"
#include "trace/segment_reader.hpp"

namespace collsight::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

class Why : public testing::Test {
 protected:
  [[nodiscard]] nlohmann::json why(const std::string& arguments) const {
    return nlohmann::json::parse(scratch.run("collsight why --json " + arguments).out);
  }

  Scratch scratch;
};

/// Makes a real segment look as if it came from another host, whose clocks are ahead and fast.
void move_to_skewed_host(const Scratch& scratch, const std::filesystem::path& segment, Nanos offset,
                         double drift) {
  const SegmentReader reader(segment);
  const auto skew = [&, began = reader.header().clocks[0].monotonic_ns](format::ClockPair& pair) {
    const std::int64_t shift = (offset + scaled(Nanos{pair.monotonic_ns - began}, drift)).count();
    pair.monotonic_ns += shift;
    pair.realtime_ns += shift;
  };
  format::Fields process = reader.process();
  process["host"] = process["clock"] = "skewed";
  const std::string fields = format::encode(process);
  format::SegmentHeader header = reader.header();
  header.fields_bytes = fields.size();
  std::for_each(header.clocks.begin(), header.clocks.end(), skew);
  std::string bytes = format::encode_header(header, fields);

  const std::string old = scratch.read(segment);
  const auto block = std::make_unique<format::Block>();
  for (std::size_t at = header.header_bytes; at < old.size(); at += format::kBlockBytes) {
    std::memcpy(block.get(), &old[at], format::kBlockBytes);
    for (std::size_t word = 0; word < block->header.used; word += format::head_words(block->words.at(word))) {
      if (format::head_type(block->words.at(word)) != format::ClockRecord::kType) continue;
      format::ClockPair pair{};
      std::memcpy(&pair, &block->words.at(word + 1), sizeof(pair));
      skew(pair);
      std::memcpy(&block->words.at(word + 1), &pair, sizeof(pair));
    }
    block->header.seal = format::make_seal(block->header, std::span(block->words).first(block->header.used));
    bytes.append(reinterpret_cast<const char*>(block.get()), format::kBlockBytes);
  }
  scratch.write(segment, bytes);
}

TEST_F(Why, GivesTheVerdictFirstAndItsStatus) {
  write_synthetic(scratch / "good", {});
  write_synthetic(scratch / "bad", {.faults = {{.rank = 3, .delay = 4ms}}});
  const Outcome good = scratch.run("collsight why good");
  EXPECT_EQ(good.status, 0);
  EXPECT_THAT(good.out, testing::StartsWith("Nothing wrong in 100 collectives on 4 ranks."));
  const Outcome bad = scratch.run("collsight why bad");
  EXPECT_EQ(bad.status, 1);
  EXPECT_THAT(bad.out, testing::StartsWith("Rank 3 (node-1) is late: it cost the others 39"));
  const Outcome none = scratch.run("collsight why nowhere");
  EXPECT_EQ(none.status, 2);
  EXPECT_THAT(none.err, HasSubstr("nowhere: cannot read: No such file"));
}

TEST_F(Why, JsonHasThePromisedKeysAndNullForTheUnknown) {
  write_synthetic(scratch / "run", {.faults = {{.rank = 3, .delay = 4ms}}});
  const nlohmann::json json = why("run");
  const nlohmann::json expected{{"schema", "collsight.why/1"},
                                {"verdict", "findings"},
                                {"level", "kernels"},
                                {"ranks", 4},
                                {"missing_ranks", nlohmann::json::array()},
                                {"ops", 100},
                                {"dropped", 0}};
  for (const auto& [key, value] : expected.items()) EXPECT_EQ(json.at(key), value) << key;
  const nlohmann::json& finding = json.at("findings").at(0);
  EXPECT_EQ(finding.at("cause"), "late_rank");
  EXPECT_EQ(finding.at("rank"), 3);
  EXPECT_EQ(finding.at("host"), "node-1");
  EXPECT_EQ(finding.at("comm"), "0x0000000100200000");
  EXPECT_TRUE(finding.at("peer").is_null());
  EXPECT_TRUE(finding.at("since_us").is_number() && finding.at("lost_us").is_number());
  EXPECT_FALSE(finding.at("evidence").empty() || finding.at("advice").empty());
  EXPECT_TRUE(json.at("budget").at("wire_us").is_null());
}

TEST_F(Why, SuspectHostsAreAListForSlurm) {
  write_synthetic(
      scratch / "bad",
      {.ranks = 16,
       .faults = {{.rank = 2, .delay = 4ms}, {.rank = 3, .delay = 4ms}, {.rank = 9, .delay = 9ms}}});
  write_synthetic(scratch / "good", {});
  EXPECT_EQ(scratch.run("collsight why bad --suspect-hosts").out, "node-4,node-1\n");
  EXPECT_EQ(scratch.run("collsight why good --suspect-hosts").out, "");
}

TEST_F(Why, AHostileHostNameStaysTextInEveryOutput) {
  write_synthetic(scratch / "run",
                  {.process = {{"host", "a\"} 1\n$(x)\x1b[2J\\"}}, .faults = {{.rank = 3, .delay = 4ms}}});
  EXPECT_THAT(scratch.run("collsight why run --prometheus metrics").out, Not(HasSubstr("\x1b")));
  EXPECT_THAT(
      scratch.read("metrics"),
      testing::ContainsRegex(
          R"(collsight_finding\{job_id="",cause="late_rank",rank="3",peer="",host="a\\"\} 1[^"]*\\\\"\} 1)"));
  EXPECT_EQ(scratch.run("grep -vc '^# \\|^collsight_' metrics").out, "0\n");
  EXPECT_EQ(scratch.run("collsight why run --suspect-hosts").out, "");
  EXPECT_EQ(why("run").at("findings").at(0).at("host"), "a\"} 1\n$(x)\x1b[2J\\");
}

TEST_F(Why, ATableOfOtherAlgorithmsIsReadFromAFile) {
  write_synthetic(scratch / "run", {});
  scratch.write("table.jsonl", R"({"schema":"collsight.measurements/1","setup":{}}
{"collective":"all_reduce","size_bytes":1048576,"type":"float32","ranks":4,"in_place":false,"algorithm":"tree","protocol":"ll","times_us":[300,310,305]}
)");
  EXPECT_EQ(why("run --table table.jsonl").at("findings").at(0).at("cause"), "poor_algorithm");
  const nlohmann::json fix = why("run --table table.jsonl").at("fixes").at(1);
  EXPECT_EQ(fix.at("fix"), "Communicate at the table's speed");
  EXPECT_NEAR(fix.at("saves_us").get<double>(), 99 * (810 - 305), 1000);
}

TEST_F(Why, IterationsAndRolesOfRealJobsAreInEveryOutput) {
  ASSERT_EQ(scratch.run("tar xf $SOURCE/tests/fixtures/launches-v1.tar.xz").status, 0);
  const nlohmann::json experts = why("experts-late-32 --prometheus metrics");
  EXPECT_EQ(experts.at("communicators").at(0).at("role"), "expert");
  EXPECT_EQ(experts.at("communicators").at(0).at("members"), nlohmann::json({0, 1, 2, 3}));
  EXPECT_EQ(why("decode-none-28").at("communicators").at(0).at("role"), "tensor");

  const nlohmann::json& budget = experts.at("iterations").at("budget");
  double sum = 0;
  for (const char* part : {"work_us", "communication_us", "waiting_us", "bubble_us", "unseen_us"}) {
    EXPECT_GE(budget.at(part), 0) << part;
    sum += budget.at(part).get<double>();
  }
  EXPECT_NEAR(sum, budget.at("total_us").get<double>(), 0.01);
  const int count = experts.at("iterations").at("count");
  EXPECT_THAT(scratch.read("metrics"),
              testing::ContainsRegex(fmt::format("collsight_iterations.* {}\n", count)));
  EXPECT_EQ(scratch.run("collsight export experts-late-32 --data iterations | wc -l").out,
            fmt::format("{}\n", count + 1));
  EXPECT_EQ(scratch.run("collsight export experts-late-32 --data members | grep -c ,expert,").out, "4\n");
}

TEST_F(Why, RealVerdictsStandWhenAHostsClockIsOffBySecondsAndDrifts) {
  for (const std::string fixture : {"ddp-healthy", "ddp-late-cpu", "ddp-late-gpu", "ddp-late-steps"}) {
    ASSERT_EQ(scratch.run("tar xf $SOURCE/tests/fixtures/" + fixture + ".tar.gz").status, 0);
    const nlohmann::json before = why(fixture);
    move_to_skewed_host(scratch, find_segments(scratch / fixture).back(), 5s, 50e-6);
    const nlohmann::json after = why(fixture);
    EXPECT_NEAR(std::abs(after.at("clocks").at(1).at("offset_us").get<double>()), 5e6,
                after["clocks"][1].at("error_us").get<double>())
        << fixture;
    EXPECT_EQ(after.at("verdict"), before.at("verdict")) << fixture << after["notes"];
    ASSERT_EQ(after.at("findings").size(), before.at("findings").size()) << fixture;
    if (before["findings"].empty()) continue;
    EXPECT_EQ(after["findings"][0].at("rank"), before["findings"][0].at("rank"));
    EXPECT_NEAR(
        after["findings"][0].at("lost_us").get<double>() / before["findings"][0].at("lost_us").get<double>(),
        1, 0.15);
  }
}

TEST_F(Why, RepeatsTheMissedThresholdAndTheSlowLinksOfACheck) {
  const Scratch scratch;
  const auto why = [&scratch](const std::string& options) {
    return scratch.run("collsight why run " + options);
  };
  ASSERT_EQ(scratch.run("tar xf $SOURCE/tests/fixtures/check-mpirun-healthy.tar.gz && mv check-* run").status,
            0);
  ASSERT_EQ(why("").status, 0);

  scratch.write("run/verdict.json",
                R"({"schema":"collsight.check/1","verdict":"findings","ranks":2,"notes":[],
    "findings":[{"cause":"too_slow","rank":null,"summary":"Below --min-busbw.","evidence":[],"advice":""}]})");
  EXPECT_EQ(why("").status, 1);
  EXPECT_THAT(why("").out, testing::StartsWith("Below --min-busbw.\n"));

  std::string pairs = "sender,receiver,sender_host,receiver_host,size_bytes,samples,time_us\n";
  for (int link = 0; link < 36; ++link) {
    if (link / 6 == link % 6) continue;
    pairs += fmt::format("{0},{1},node{0},node{1},1048576,3,{2}\n", link / 6, link % 6,
                         link / 6 == 4 ? 9000 : 100);
  }
  scratch.write("run/pairs.csv", pairs);
  const nlohmann::json findings = nlohmann::json::parse(why("--json").out).at("findings");
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(findings[0].at("cause"), "slow_link");
  EXPECT_EQ(findings[0].at("rank"), 4);
  EXPECT_EQ(why("--suspect-hosts").out, "node4\n");

  scratch.write("run/pairs.csv", pairs + "0,1,node0,node1,1048576,3,");
  EXPECT_THAT(why("").out, testing::AllOf(HasSubstr("Below --min-busbw."), HasSubstr("pairs.csv:32")));
}

}  // namespace
}  // namespace collsight::test
