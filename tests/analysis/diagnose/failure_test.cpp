// Who is blamed for the endings that real ranks cannot be made to show at will.

#include <gtest/gtest.h>

#include "analysis/diagnose/hang/hang.hpp"
#include "analysis/diagnose/speed/speed.hpp"

namespace collsight {
namespace {

RankStatus seen(RankState state, std::uint64_t calls = 7, std::int64_t unix_us = 0) {
  return {Progress{.unix_us = unix_us, .state = state, .calls = calls}};
}

Finding blame(JobEnding outcome, std::vector<RankStatus> ranks) {
  const Supervision watched{.outcome = outcome, .ranks = std::move(ranks), .still = std::chrono::seconds{15}};
  return find_failed_rank(watched).value();
}

TEST(Failure, RankThatOnlyLostItsPeerIsNotBlamed) {
  EXPECT_EQ(blame(JobEnding::failed, {seen(RankState::failed, 7, 10), seen(RankState::died, 7, 20)}).rank(),
            1);
  EXPECT_EQ(blame(JobEnding::failed, {seen(RankState::failed, 7, 20), seen(RankState::failed, 7, 10)}).rank(),
            1);
}

TEST(Failure, HangWithNoRankBehindBlamesNone) {
  const Finding finding = blame(JobEnding::stalled, {seen(RankState::running), seen(RankState::running)});
  EXPECT_EQ(finding.cause, Cause::hang);
  EXPECT_EQ(finding.rank(), std::nullopt);
}

TEST(Failure, RankThatNeverStartedIsNamedButOneOnAnotherDiskIsNot) {
  EXPECT_EQ(blame(JobEnding::stalled, {seen(RankState::connecting, 0), {}}).rank(), 1);
  EXPECT_EQ(blame(JobEnding::stalled, {seen(RankState::running), {}}).rank(), std::nullopt);
}

TEST(Failure, RankIsNotBlamedForWhatOneOnAnotherDiskMayHaveCaused) {
  EXPECT_EQ(blame(JobEnding::failed, {seen(RankState::failed), {}}).rank(), std::nullopt);
  EXPECT_EQ(blame(JobEnding::stalled, {seen(RankState::running, 7), seen(RankState::running, 8), {}}).rank(),
            std::nullopt);
  EXPECT_EQ(blame(JobEnding::failed, {seen(RankState::died), {}}).rank(), 0);
}

TEST(Failure, WrongSumOnEveryRankBlamesNone) {
  const Measurements measurements{
      .series = {{.wrong_results = {{.rank = 0, .elements = 1}, {.rank = 1, .elements = 1}}}}};
  EXPECT_EQ(find_wrong_data(measurements).value().rank(), std::nullopt);
}

}  // namespace
}  // namespace collsight
