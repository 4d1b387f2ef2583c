#include "probed.hpp"

namespace collsight::test {
namespace {

using MpiRanks = Probed;

TEST_F(MpiRanks, LinksPairUpAndOnlyTheChosenOneIsDelayed) {
  outcome = scratch.run(
      "timeout 120 mpirun --allow-run-as-root --oversubscribe -n 3 --mca pml ob1 --mca btl tcp,self "
      "--mca btl_tcp_if_include lo --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 " +
      kPreload +
      "TSAN_OPTIONS=ignore_noninstrumented_modules=1:detect_deadlocks=0 "
      "COLLSIGHT_DIR=out COLLSIGHT_SOCKET_DELAY=us=1000,calls=send,rank=0,peer=2 "
      "$BUILD/tests/socket_mpi_job");
  ASSERT_EQ(outcome.status, 0) << outcome;
  const std::vector<Written> writers = read_written(scratch / "out");
  ASSERT_EQ(writers.size(), 3U);

  auto links = sends_by_link(writers);
  for (const auto& [link, use] : links) EXPECT_GE(use.bytes, 50'000U) << link;
  ASSERT_EQ(links.size(), 6U);
  EXPECT_GE(links.at("0>2").delayed_calls, 45U);
  EXPECT_GE(milliseconds(links.at("0>2").moving_ticks), 45);
  links.erase("0>2");
  for (const auto& [link, use] : links) EXPECT_EQ(use.delayed_calls, 0U) << link;
  EXPECT_EQ(scratch.run("ls -A out | grep -v collsight$").out, "");
}

}  // namespace
}  // namespace collsight::test
