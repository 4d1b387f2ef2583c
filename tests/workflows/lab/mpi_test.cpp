// The lab on real MPI ranks.
#include "workflows/lab/lab_rig.hpp"

namespace collsight::test {
namespace {

class OnMpi : public LabRig {};

TEST_F(OnMpi, ShippedStudyDelaysAndPinsOnlyOnAllowedCpus) {
  const Outcome outcome = shell(R"sh(
    last=$(grep Cpus_allowed_list /proc/self/status | grep -o '[0-9]*$')
    taskset -p -c $last $$ >/dev/null
    collsight lab mpi-tcp --show | sed 's/^iterations = 20/iterations = 2/; s/^size = "4M"/size = "1M"/' >study.toml
    lab --only delay,affinity --samples 1 >/dev/null && ln -sfn logs/mpi_tcp/r out && strays && echo -n $last)sh");
  ASSERT_EQ(outcome.status, 0) << outcome;
  for (const char* check : {"tcp_used", "delay_applied", "ranks_found", "pinning_applied"})
    EXPECT_EQ(manifest(check), "PASS") << check;
  EXPECT_THAT(column("affinity_measurements.csv", "target_masks"),
              ElementsAre(outcome.out, outcome.out, outcome.out));
  EXPECT_EQ(column("delay_measurements.csv", "delayed_calls").front(), "0");
}

TEST_F(OnMpi, WhyCheckPassesForTheDelayedRankAndFailsForAnother) {
  const Outcome outcome = lab(R"(backend = "mpi"
    size = "256K"
    iterations = 20
    replicates = 1
    range = "loop"
    delay_us = 10000
    delay_calls = "send"
    delay_min_bytes = "32K"
    delay_rank = 2
    checks.named = ["why_cause == 'slow_link'", "why_rank == 2", "range_us >= total_us"]
    checks.other = "why_rank == 1"
    tables."why.csv" = "top_calls, why_summary")");
  EXPECT_EQ(manifest("named"), "PASS") << outcome;
  EXPECT_EQ(manifest("other"), "FAIL");
  EXPECT_THAT(column("why.csv", "top_calls").at(0), HasSubstr("send:"));
  EXPECT_THAT(column("why.csv", "why_summary").at(0), HasSubstr("rank 2"));
}

TEST_F(OnMpi, CtrlCOrAKillLeavesNoRank) {
  scratch.write("study.toml",
                "backend = 'mpi'\nranks = 2\nsize = '4K'\ninject = 'hang=1'\n"
                "pin_threads = 'rank-'\npin_cpus = 1\nbusy = 1");
  const Outcome outcome = shell(R"sh(
    for signal in INT KILL; do
      LAB_TEST=$PWD $BUILD/bin/collsight lab study.toml >/dev/null 2>&1 &
      for _ in {1..1200}; do [[ -e $(echo tmp/*/0.go.0) ]] && break; sleep 0.05; done
      kill -$signal $!; wait $!; echo $?
      if [[ $signal == INT ]]; then ls tmp; else for _ in {1..200}; do [[ -z $(strays) ]] && break; sleep 0.05; done; fi
      strays
    done)sh");
  EXPECT_EQ(outcome.out, "130\n137\n") << outcome;
}

}  // namespace
}  // namespace collsight::test
