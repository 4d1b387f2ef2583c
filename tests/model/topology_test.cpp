#include "model/topology.hpp"

#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "base/error.hpp"
#include "support/property.hpp"

namespace collsight {
namespace {

int tier_of_first(int count) {
  std::vector<int> members(static_cast<std::size_t>(count));
  std::iota(members.begin(), members.end(), 0);
  return Grid({48, 8, 2}).tier_of(members);
}

TEST(Grid, TierIsTheOutermostDimensionInWhichMembersDiffer) {
  const Grid grid({48, 8, 2});
  EXPECT_EQ(grid.tier_of(std::vector{5}), 2);
  EXPECT_EQ(grid.tier_of(std::vector{1, 2}), 1);
  EXPECT_EQ(grid.tier_of(std::vector{16, 15}), 0);
  EXPECT_EQ(tier_of_first(2), 2);
  EXPECT_EQ(tier_of_first(4), 1);
  EXPECT_EQ(tier_of_first(16), 1);
  EXPECT_EQ(tier_of_first(128), 0);
}

TEST(Grid, SmallGroupIsSpreadSoThatItCrossesItsTier) {
  const Grid grid({48, 8, 2});
  EXPECT_THAT(grid.group(4, 1, 21), testing::ElementsAre(16, 17, 18, 19));
  EXPECT_THAT(grid.group(2, 1), testing::ElementsAre(0, 2));
  EXPECT_THAT(grid.group(4, 0), testing::ElementsAre(0, 1, 16, 17));
}

TEST(Grid, GroupThatTheTierCannotHoldIsRefused) {
  EXPECT_THAT(
      [] {
        return Grid({48, 8, 2}).group(4, 2);
      },
      testing::ThrowsMessage<Error>(testing::HasSubstr("exceeds span size 2")));
  EXPECT_THAT(
      [] {
        return Grid({1, 8}).group(4, 0);
      },
      testing::ThrowsMessage<Error>(testing::HasSubstr("cannot cross tier 0")));
  EXPECT_THROW(Grid({4, 0}), Error);
  EXPECT_THROW(Grid({1 << 20, 1 << 20}), Error);
}

RC_GTEST_PROP(Grid, EveryGroupHasItsTierAndItsSize, ()) {
  const Grid grid(*rc::gen::container<std::vector<int>>(3, rc::gen::inRange(2, 6)));
  const int tier = *rc::gen::inRange(0, 3);
  const int count = *rc::gen::inRange(2, grid.span(tier) + 1);
  const int around = *rc::gen::inRange(0, grid.ranks());
  const std::vector<int> members = grid.group(count, tier, around);
  RC_ASSERT(grid.tier_of(members) == tier);
  RC_ASSERT(std::ssize(std::set(members.begin(), members.end())) == count);
  RC_ASSERT(members.front() / grid.span(tier) == around / grid.span(tier));
}

}  // namespace
}  // namespace collsight
