#include "base/text.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/property.hpp"

namespace collsight {
namespace {

TEST(Text, TrimsOnlyTheEnds) {
  EXPECT_EQ(trimmed(" \ta b\r\n"), "a b");
  EXPECT_EQ(trimmed(" \n"), "");
  EXPECT_EQ(trimmed(""), "");
}

TEST(Text, LowersOnlyAscii) { EXPECT_EQ(lowered("AllReduce_Z@[É"), "allreduce_z@[É"); }

TEST(Text, SplitKeepsEmptyParts) {
  EXPECT_THAT(split(",a,,b,", ','), testing::ElementsAre("", "a", "", "b", ""));
  EXPECT_THAT(split("", ','), testing::ElementsAre(""));
}

RC_GTEST_PROP(Text, JoiningUndoesSplitting, ()) {
  const auto text = *rc::gen::container<std::string>(rc::gen::element('a', 'b', ','));
  const std::vector<std::string_view> parts = split(text, ',');
  RC_ASSERT(joined(std::vector<std::string>(parts.begin(), parts.end()), ",") == text);
}

TEST(Text, PrintableKeepsLettersOfAnyScript) { EXPECT_EQ(printable("µs 节点 🙂"), "µs 节点 🙂"); }

TEST(Text, PrintableReplacesControlsAndBrokenSequences) {
  EXPECT_EQ(printable("a\x1b[2J\nb\x7f"), "a?[2J?b?");
  EXPECT_EQ(printable("\xc2\x9b"), "??") << "the one-character form of ESC [";
  EXPECT_EQ(printable("\xe0\x80\xaf"), "???") << "overlong";
  EXPECT_EQ(printable("\xed\xa0\x80"), "???") << "a surrogate";
  EXPECT_EQ(printable("\xf4\x90\x80\x80"), "????") << "beyond Unicode";
  EXPECT_EQ(printable("a\xe8\x8a"), "a??") << "cut short";
}

RC_GTEST_PROP(Text, PrintableGivesValidUtf8AndThenChangesNothing, (const std::vector<std::uint8_t>& bytes)) {
  const std::string safe = printable(std::string(bytes.begin(), bytes.end()));
  RC_ASSERT(nlohmann::json(safe).dump().find("\\u00") == std::string::npos);  // Throws unless it is UTF-8.
  RC_ASSERT(printable(safe) == safe);
}

TEST(Text, CountsWithThePlural) {
  EXPECT_EQ(counted(0, "rank"), "0 ranks");
  EXPECT_EQ(counted(1, "rank"), "1 rank");
}

TEST(Text, RangesAreJoinedAndLongListsCut) {
  EXPECT_EQ(show_ranges({}), "");
  EXPECT_EQ(show_ranges(std::vector{0, 1, 2, 3, 7, 9, 10}), "0-3, 7, 9-10");
  EXPECT_EQ(show_ranges(std::vector{0, 2, 4, 6, 8, 10, 12, 14}), "0, 2, 4, 6, 8, 10, 12, 14");
  EXPECT_EQ(show_ranges(std::vector{0, 2, 4, 6, 8, 10, 12, 14, 16}), "0, 2, 4, 6, 8, 10, 12, 14, …");
}

TEST(Text, ANumberIsAllOfTheTextAndFitsItsType) {
  EXPECT_EQ(to_number<int>("-12"), -12);
  EXPECT_EQ(to_number<double>("1.5e3"), 1500.0);
  for (const char* text : {"", "12x", " 12", "1.5", "99999999999"})
    EXPECT_EQ(to_number<int>(text), std::nullopt) << text;
}

}  // namespace
}  // namespace collsight
