// The lab's report in a browser, and users' text in each of its files.
#include "output/html/page.hpp"

namespace collsight::test {
namespace {

class LabPage : public Page {};

TEST_F(LabPage, ShowsEachEffectWithItsIntervalAndKeepsTextAsText) {
  scratch_.write("study.toml", R"toml(title = "</title><img src=x>"
    command = 'echo "x=$((X + COLLSIGHT_LAB_REPLICATE))"'
    metrics.x = 'x=([0-9]+)'
    response = "x"
    checks.small = "x < 200"
    cases.base.X = 100
    cases.same.X = 100
    cases."=</script>|*".X = 300)toml");
  ASSERT_EQ(scratch_.run("collsight lab study.toml --run-id r").status, 1);
  EXPECT_THAT(scratch_.read("logs/study/r/main_summary.csv"), testing::HasSubstr("\n'=</script>|*,5,303,"));
  EXPECT_THAT(scratch_.read("logs/study/r/summary.md"),
              testing::HasSubstr(R"(| =\</script>\|\* | 5 | 303 | 2.94 |)"));

  open_file("logs/study/r/report.html");
  EXPECT_EQ(shown("h1"), "</title><img src=x>");
  EXPECT_THAT(shown("#verdict.findings h2"), testing::StartsWith("Not accepted: small failed"));
  EXPECT_THAT(shown("#part-main table"),
              testing::ContainsRegex("=</script>.*\t303\t2.94\t2.[89][0-9] to (2.9|3.0)"));
  EXPECT_EQ(each(".estimate", "e.classList.contains('series-0')"), nlohmann::json({false, false, true}));
  tab_to(".plot");
  browser_->press("ArrowDown");
  browser_->press("ArrowDown");
  EXPECT_THAT(shown(".tip"), testing::HasSubstr("2.94 × the baseline ("));
}

}  // namespace
}  // namespace collsight::test
