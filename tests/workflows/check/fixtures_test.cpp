// Conclusions from run folders that `collsight check` made on an H100 with NCCL 2.28.9. They lack their
// reports and logs, and the plugin's path in them was replaced.
#include "workflows/check/conclusion.hpp"
#include "workflows/check/rig.hpp"

namespace collsight::test {
namespace {

class RealNccl : public Rig {
 protected:
  [[nodiscard]] check::CheckResult conclude(const std::string& fixture) const {
    EXPECT_EQ(run("tar xzf \"$SOURCE/tests/fixtures/" + fixture + ".tar.gz\"").status, 0);
    check::CheckResult result{.placement = {.backend = launch::BackendKind::nccl},
                              .folder = {scratch / fixture},
                              .measurements = read_measurements(scratch / fixture)};
    for (Series& series : result.measurements.series) series.algorithm = Algorithm::unknown;
    check::conclude(result, std::nullopt);
    return result;
  }
};

// mpirun -n 2 collsight check -e 64
TEST_F(RealNccl, HealthyRunHasNoFindingAndOneNoteOnAllToAll) {
  const Diagnosis diagnosis = conclude("check-mpirun-healthy").diagnosis;
  EXPECT_EQ(diagnosis.verdict, Verdict::healthy);
  EXPECT_EQ(diagnosis.ranks, 2);
  EXPECT_THAT(diagnosis.notes, testing::Contains(HasSubstr("all-to-all")).Times(1));
}

// collsight check --inject starved-proxy=3 -b 64K -e 1M --time-limit 2, without the socket probe's segment.
TEST_F(RealNccl, StarvedProxyIsNamedAmongThreadsAndSeriesGetNcclsChoices) {
  const check::CheckResult result = conclude("check-threads-starved-proxy");
  ASSERT_EQ(result.diagnosis.findings.size(), 1);
  EXPECT_EQ(result.diagnosis.findings[0].cause, Cause::starved_proxy);
  EXPECT_EQ(result.diagnosis.findings[0].rank, 3);
  EXPECT_EQ(result.measurements.series.front().algorithm, Algorithm::ring);
  EXPECT_EQ(result.measurements.series.back().algorithm, Algorithm::unknown);
}

// collsight check --ranks 2 --inject late-rank=1:MS, under each release, without the socket probe's segment.
// 2.21.5 had no fault, and has only that probe's.
TEST_F(RealNccl, EachReleaseNamesTheLateRankOrSaysThatItCannot) {
  ASSERT_EQ(run("tar xJf \"$SOURCE/tests/fixtures/nccl-releases.tar.xz\"").status, 0);
  EXPECT_THAT(run("collsight why 2.21.5").out, HasSubstr("older than 2.23"));
  EXPECT_THAT(run("collsight why 2.23.4").out,
              testing::AllOf(testing::StartsWith("Cannot tell"), HasSubstr("NCCL before 2.26")));
  for (const std::string release : {"2.26.2", "2.32.3"})
    EXPECT_THAT(run("collsight why " + release).out, testing::StartsWith("Rank 1 (vm) is late")) << release;
}

}  // namespace
}  // namespace collsight::test
