// `why` beside real MPI ranks that fail.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "support/shell.hpp"

namespace collsight::test {
namespace {

using testing::HasSubstr;

constexpr const char* kHangingJob = "collsight check --backend mpi -o run --inject hang=2 --timeout 3";

TEST(Live, FollowNamesAHangWhileItLastsAndEndsWithTheJob) {
  const Scratch scratch;
  const Outcome outcome = scratch.run(std::string(kHangingJob) + R"( >/dev/null 2>&1 &
    (until grep -qs '^collsight_finding{.*"hang"' metrics; do sleep 0.05; done; cp metrics while-hanging) &
    timeout 100 collsight why run/recording --follow --json --interval 0.2 --hang-after 1 --prometheus metrics
    status=$?; kill %2 2>/dev/null; wait; exit $status)");
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  const std::vector<std::string_view> lines = split(trimmed(outcome.out), '\n');
  const auto has_hang = [](std::string_view line) {
    const nlohmann::json findings = nlohmann::json::parse(line).at("findings");
    return !findings.empty() && findings[0].at("cause") == "hang" && findings[0].at("rank") == 2;
  };
  EXPECT_FALSE(has_hang(lines.front()));
  EXPECT_TRUE(has_hang(lines.back()));
  EXPECT_THAT(scratch.read("while-hanging"), testing::ContainsRegex("collsight_running\\{[^}]*\\} 1"));
}

TEST(Live, WhyKeepsWhatOnlyCheckSaw) {
  const Outcome outcome = Scratch().run(
      "collsight check --backend mpi -o run --inject wrong-data=1 >/dev/null; collsight why run --json");
  EXPECT_EQ(nlohmann::json::parse(outcome.out).at("findings").at(0).at("cause"), "wrong_data") << outcome;
}

TEST(Live, RecordReportsAHangOnceAndLeavesTheJobAlone) {
  const Outcome outcome = Scratch().run(R"(
    echo '{"progress":".","tasks":[{"mode":"trial","recording":"rec","times":"times","trial":' \
      '{"number":1,"in_pytorch":false,"ranks":2,"iterations":30,"compute_us":1000,"size_bytes":4096,"choice":["",""],' \
      '"cause":"hang","rank":1,"onset":20,"slowdown":0,"variant":"skip","poor_choice":["",""]}}]}' > task.json
    collsight record -o rec --report-hangs --hang-after 0.3 -- mpirun --allow-run-as-root --oversubscribe --mca btl tcp,self \
      --mca btl_tcp_if_include lo --mca plm_rsh_agent false -n 2 "$BUILD/libexec/collsight-mpi-worker" task.json 2>&1 >/dev/null |
      grep '^collsight: ')");
  EXPECT_THAT(outcome.out, testing::MatchesRegex("collsight: The job hangs: the others wait for rank 1 "
                                                 "[^\n]*\ncollsight: recorded into rec[^\n]*\n"));
}

}  // namespace
}  // namespace collsight::test
