#include "worker/fault.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace collsight::bench {
namespace {

TEST(Fault, DelaysAreMillisecondsForARankAndMicrosecondsForALink) {
  EXPECT_EQ(parse_fault("late-rank=2:0.5").delay, std::chrono::microseconds{500});
  const Fault link = parse_fault("slow-link=1-3:40");
  EXPECT_EQ(std::tuple(link.rank, link.peer, link.delay), std::tuple(1, 3, std::chrono::microseconds{40}));
}

TEST(Fault, ReachesAWorkerAsItWasTyped) {
  for (const char* text : {"late-rank=2:20", "late-rank=0:0.001", "slow-link=1:500", "slow-link=3-0:60000000",
                           "starved-proxy=7", "dead-rank=1", "hang=0", "wrong-data=3"}) {
    EXPECT_EQ(show_fault(parse_fault(text)), text);
  }
}

TEST(Fault, MalformedOneIsRefused) {
  for (const char* text :
       {"", "late", "late-rank", "late-rank=", "late-rank=1", "late-rank=-1:5", "late-rank=1:-5",
        "late-rank=1:0", "late-rank=1:nan", "late-rank=1:1e99", "late-rank=1:5ms", "late-rank=1-2:5",
        "slow-link=1-1:5", "slow-link=1-:5", "slow-link=1-2-3:5", "hang=1:5", "hang=1=2"}) {
    EXPECT_THROW(parse_fault(text), Error) << text;
  }
}

}  // namespace
}  // namespace collsight::bench
