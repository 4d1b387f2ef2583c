#include <random>

#include "analysis/diagnose/diagnosis.hpp"
#include "base/error.hpp"
#include "import/import.hpp"
#include "import/imported.hpp"

namespace collsight::test {
namespace {

using Limits = Imported;

TEST_F(Limits, WhatIsNoInputIsRefusedWithItsName) {
  scratch.write("empty", "");
  scratch.write("other.json", R"({"model": 7})");
  ASSERT_EQ(scratch.run("seq 9999 | gzip | tr a-m n-z > damaged.gz").status, 0);
  EXPECT_THAT(refusal("why empty"), HasSubstr("empty: is empty"));
  EXPECT_THAT(refusal("why other.json"), HasSubstr("other.json: holds neither"));
  EXPECT_THAT(refusal("why damaged.gz"), HasSubstr("damaged.gz: is damaged"));
  EXPECT_THAT(refusal("why $BUILD/bin/collsight"), HasSubstr("holds neither"));
  scratch.write("a.log", TestsLog().text());
  EXPECT_THAT(why(".")["notes"].dump(), HasSubstr("Could not read 1 row: ./damaged.gz: is damaged"));
  EXPECT_THAT(refusal("report other.json a.log -o a.log"), HasSubstr("is the input"));
}

TEST_F(Limits, DamageOfAnyKindGivesAVerdictOrAMessage) {
  ASSERT_EQ(scratch.run("tar xf $SOURCE/tests/fixtures/flight-gloo.tar.gz --strip-components 1").status, 0);
  const std::string kernel =
      R"({"cat":"kernel","name":"ncclDevKernel_SendRecv","ts":9.5,"dur":2,"args":{"Collective name":"all_gather","In msg nelems":2,)"
      R"("Out msg nelems":4,"Group size":2,"dtype":"Half","Process Group Ranks":"[0, 1]","Seq":4}})";
  const std::string record =
      R"({"header":{"id":"0x1","rank":1,"n_ranks":2},"metadata":{"dump_timestamp_us":9},)"
      R"("coll_perf":{"coll":"AllGather","coll_sn":1,"coll_msg_size_bytes":8,"coll_exec_time_us":3}})"
      "\n";
  const std::vector<std::string> samples{
      TestsLog{.between = "node-a:70:70 [0] NCCL INFO Channel 00 : 0[0] -> 1[1] via NET/Socket/0\n"}.text(),
      scratch.read("hang/trace_0"),
      scratch.read("hang-json/trace_0.json"),
      R"({"distributedInfo":{"rank":1,"world_size":2},"traceEvents":[)" + kernel + ',' + kernel + "]}",
      record + record,
      "5,0,7,KERNEL,ncclKernel_AllReduce,B\n9,0,7,KERNEL,ncclKernel_AllReduce,E\n",
      "# OSU MPI Allreduce Latency Test v7\n# Size Avg Latency(us)\n4 2.50\n8 2.60\n"};
  const std::vector<std::string> scraps{
      "", "-", "0", "99999999999999999999", "1e300", "\n", "\"", "{", "]", " ", ",", "nan", "\x80"};
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp,cert-msc32-c)
  std::size_t judged = 0;
  for (std::size_t trial = 0; trial < 1400; ++trial) {
    std::string text = samples[trial % samples.size()];
    for (std::size_t change = 0; change <= trial % 3; ++change)
      text.replace(random() % text.size(), random() % 4, scraps[random() % scraps.size()]);
    scratch.write("trace_0", text);
    try {
      const Diagnosis diagnosis =
          diagnose(collsight::Run{.evidence = import_files(std::array{scratch / "trace_0"})});
      EXPECT_EQ(diagnosis.verdict == Verdict::findings, !diagnosis.findings.empty());
      ++judged;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("trace_0")) << text;
    }
  }
  EXPECT_GT(judged, 500U);
}

}  // namespace
}  // namespace collsight::test
