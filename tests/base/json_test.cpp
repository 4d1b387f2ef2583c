#include "base/json.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"

namespace collsight {
namespace {

std::string json_refusal(const std::string& text) {
  try {
    return parse_json(text).dump();
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(OwnJson, AnErrorGivesThePositionAndTheCause) {
  EXPECT_THAT(json_refusal("{\n  \"a\": 1,\n  ]"),
              testing::StartsWith("not valid JSON at line 3, column 3: unexpected ']'"));
  EXPECT_THAT(json_refusal("[1,"),
              testing::StartsWith("not valid JSON at column 4: unexpected end of input"));
  EXPECT_EQ(json_refusal("[1e999]"), "not valid JSON: number overflow parsing '1e999'");
  EXPECT_EQ(json_refusal(std::string(99, '[')), "nested more than 16 deep at column 17");
  EXPECT_LT(json_refusal('"' + std::string(1 << 20, 'a')).size(), 300U);
}

TEST(OwnJson, BracketsInATextAreNoNesting) {
  const std::string text = R"(["\")" + std::string(99, '[') + "\"]";
  EXPECT_EQ(json_refusal("\xEF\xBB\xBF" + text), text);
}

}  // namespace
}  // namespace collsight
