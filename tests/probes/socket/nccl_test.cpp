// Real NCCL, where there is a GPU and Python's nvidia-nccl package.
#include "probed.hpp"

namespace collsight::test {
namespace {

class NcclRanks : public Probed, public ::testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    if (scratch.run("nvidia-smi -L && python3 -c 'import nvidia.nccl'").status != 0)
      GTEST_SKIP() << "no GPU or no NCCL";
  }

  /// The links of a ring of three that had delayed sends.
  std::string delayed_links(const std::string& choice) {
    std::filesystem::remove_all(scratch / "out");
    outcome =
        scratch.run("timeout 60 " + kPreload + "COLLSIGHT_DIR=out COLLSIGHT_SOCKET_DELAY=us=500,calls=send," +
                    choice + " python3 $SOURCE/tests/probes/socket/nccl_job.py " + GetParam());
    EXPECT_EQ(outcome.status, 0) << outcome;
    const std::vector<Written> writers = read_written(scratch / "out");
    for (const Written& writer : writers) {
      for (const format::Fields& fact : writer.facts_of("connection")) EXPECT_TRUE(fact.contains("nccl"));
    }
    std::string delayed;
    auto links = sends_by_link(writers);
    for (const char* link : {"0>1", "1>2", "2>0"}) EXPECT_GT(links[link].bytes, 10U << 20U) << link;
    for (const auto& [link, use] : links) {
      if (use.delayed_calls > 0) delayed += link;
    }
    return delayed;
  }
};

TEST_P(NcclRanks, DelayByRankSlowsOnlyThatRanksSends) {
  EXPECT_EQ(delayed_links("min-bytes=16384,rank=1"), "1>2");
}

TEST_P(NcclRanks, DelayByPeerSlowsOnlySendsToThatRank) {
  EXPECT_EQ(delayed_links("min-bytes=16384,peer=1"), "0>1");
}

INSTANTIATE_TEST_SUITE_P(OneGpu, NcclRanks, ::testing::Values("threads", "processes"),
                         [](const auto& way) { return std::string(way.param); });

}  // namespace
}  // namespace collsight::test
