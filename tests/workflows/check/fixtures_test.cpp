// Conclusions from run folders that `collsight check` made on an H100 with NCCL 2.28.9. They lack their
// reports and logs, and the plugin's path in them was replaced.

#include "analysis/diagnose/diagnosis.hpp"
#include "workflows/bench/choices.hpp"
#include "workflows/check/rig.hpp"

namespace collsight::test {
namespace {

class RealNccl : public Rig {
 protected:
  [[nodiscard]] collsight::Run finished(const std::string& fixture) const {
    EXPECT_EQ(run("tar xzf \"$SOURCE/tests/fixtures/" + fixture + ".tar.gz\"").status, 0);
    write_check_facts({scratch / fixture}, {});
    return read_run_folder(scratch / fixture);
  }
};

// mpirun -n 2 collsight check -e 64
TEST_F(RealNccl, HealthyRunHasNoFindingAndOneNoteOnAllToAll) {
  const Diagnosis diagnosis = diagnose(finished("check-mpirun-healthy"));
  EXPECT_EQ(diagnosis.verdict, Verdict::healthy);
  EXPECT_EQ(diagnosis.ranks, 2);
  EXPECT_THAT(diagnosis.notes,
              testing::Contains(testing::Field(&Note::code, NoteCode::all_to_all_untimed)).Times(1));
}

// collsight check --inject starved-proxy=3 -b 64K -e 1M --time-limit 2, without the socket probe's segment.
TEST_F(RealNccl, StarvedProxyIsNamedAmongThreadsAndSeriesGetNcclsChoices) {
  const collsight::Run result = finished("check-threads-starved-proxy");
  const Diagnosis diagnosis = diagnose(result);
  ASSERT_EQ(diagnosis.findings.size(), 1);
  EXPECT_EQ(diagnosis.findings[0].cause, Cause::starved_proxy);
  EXPECT_EQ(diagnosis.findings[0].rank(), 3);
  Measurements measurements = result.evidence.measurements.value();
  for (Series& series : measurements.series) series.algorithm = Algorithm::unknown;
  measure::add_choices(measurements, result.recording.value());
  EXPECT_EQ(measurements.series.front().algorithm, Algorithm::ring);
  EXPECT_EQ(measurements.series.back().algorithm, Algorithm::unknown);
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
