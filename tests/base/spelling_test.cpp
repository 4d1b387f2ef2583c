#include "base/spelling.hpp"

#include <vector>

#include "support/property.hpp"

namespace collsight {
namespace {

TEST(Spelling, CountsASwapAsOneEdit) {
  EXPECT_EQ(edits_between("chekc", "check"), 1U);
  EXPECT_EQ(edits_between("kitten", "sitting"), 3U);
  EXPECT_EQ(edits_between("", "why"), 3U);
}

TEST(Spelling, SuggestsOnlyANearWordOrTheOneCompletion) {
  const std::vector<std::string> known{"lab", "compare", "completion", "--follow"};
  EXPECT_EQ(meant_word("FOLOW", known), "--follow");
  EXPECT_EQ(meant_word("compl", known), "completion");
  for (const char* far : {"com", "ls", "--", "install"})
    EXPECT_EQ(meant_word(far, known), std::nullopt) << far;
}

RC_GTEST_PROP(Spelling, OneSlipInAWordLeadsBackToIt, ()) {
  const std::vector<std::string> known{"why", "check", "record", "completion"};
  const std::string word = *rc::gen::elementOf(known);
  const auto at = *rc::gen::inRange<std::size_t>(0, word.size() - 1);
  std::vector slips(4, word);
  slips[0].erase(at, 1);
  slips[1].insert(at, "x");
  slips[2][at] = 'x';
  std::swap(slips[3][at], slips[3][at + 1]);
  for (const std::string& slip : slips) RC_ASSERT(meant_word(slip, known) == word);
}

}  // namespace
}  // namespace collsight
