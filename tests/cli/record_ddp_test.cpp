// Recordings of examples/ddp.py under torchrun: two ranks on one H100, with NCCL 2.28.9.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "support/shell.hpp"

namespace collsight::test {
namespace {

nlohmann::json why_of_ddp(const std::string& name) {
  const Scratch scratch;
  return nlohmann::json::parse(
      scratch.run("tar xf $SOURCE/tests/fixtures/" + name + ".tar.gz && collsight why --json " + name).out);
}

TEST(RecordedDdp, HealthyJobHasNoFinding) {
  const nlohmann::json why = why_of_ddp("ddp-healthy");
  EXPECT_EQ(why["verdict"], "healthy") << why;
  EXPECT_EQ(why["ops"], 164);
}

TEST(RecordedDdp, RankThatWasMadeLateIsNamedWithItsCost) {
  struct Planted {
    const char* fixture;
    int rank;
    double lost_us;  ///< Late steps times the delay.
  };
  for (const Planted planted : {Planted{"ddp-late-cpu", 1, 45 * 40e3},
                                {"ddp-late-gpu", 0, 45 * 30e3},
                                {"ddp-late-steps", 1, 22 * 40e3}}) {
    const nlohmann::json findings = why_of_ddp(planted.fixture)["findings"];
    ASSERT_EQ(findings.size(), 1U) << findings;
    EXPECT_EQ(findings[0]["cause"], "late_rank");
    EXPECT_EQ(findings[0]["rank"], planted.rank);
    EXPECT_NEAR(findings[0]["lost_us"].get<double>(), planted.lost_us, 0.15 * planted.lost_us);
  }
}

}  // namespace
}  // namespace collsight::test
