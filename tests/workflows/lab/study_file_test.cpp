// Reading studies, and refusing bad ones with their line.
#include <gmock/gmock.h>

#include <random>

#include "base/error.hpp"
#include "workflows/lab/run.hpp"

namespace collsight::lab {
namespace {

std::string refusal_of(const std::string& text) try {
  parse_study(text, "s.toml");
  return "accepted";
} catch (const Error& error) {
  return error.what();
}

TEST(StudyFile, BadOneIsRefusedWithItsLine) {
  const std::vector<std::pair<std::string, std::string>> refusals{
      {"", "s.toml:1: it is empty"},
      {"ranks = 2\nsize = 64M", "s.toml:2: not TOML"},
      {std::string("\xff\xfer\0", 4), "s.toml:1: this is UTF-16"},
      {"\n\niteratons = 3", "s.toml:3: iteratons: unknown key; did you mean iterations?"},
      {"NCCL_ALGO = 'Ring'", "s.toml:1: NCCL_ALGO: unknown key; a variable is set as environment.NCCL_ALGO"},
      {"ranks = '4'", "s.toml:1: ranks: expected a whole number from 2"},
      {"timeout = nan", "s.toml:1: timeout: expected a number"},
      {"name = '../x'", "s.toml:1: name: it names a folder"},
      {"order = 'any'", "s.toml:1: order: expected one of \"alternating\""},
      {"[factors]\ndelay_us = [0,\n-5]", "s.toml:3: delay_us: expected a whole number from 0"},
      {"factors.delay_us = [1, 1]", "s.toml:1: delay_us: 1 is there twice"},
      {"factors.delay_us = []", "s.toml:1: delay_us: it is empty"},
      {"size = 'big'", "s.toml:1: size: "},
      {"size = ['1K', '2K']", "s.toml:1: size: a loop has one size"},
      {"[cases]\na = {}\nb = { busy = 1 }", "s.toml:3: busy: it needs pin_cpus"},
      {"environment.X = true", "s.toml:1: X: write 1"},
      {"environment.NCCL_API_TOKEN = 1", "s.toml:1: NCCL_API_TOKEN: a study is stored"},
      {"command = 'x'\nmetrics.a = '[0-9]+'", "s.toml:2: a: put the number in brackets"},
      {"command = 'x'\nmetrics.total_us = '(1)'", "s.toml:2: total_us: a metric needs a name of its own"},
      {"command = 'x'\nchecks.data = 'correct == 1'", "s.toml:2: data: no field \"correct\""},
      {"checks.a = 'wrong = 0'", "s.toml:1: a: cannot read"},
      {"checks.a = {}", "s.toml:1: a: it could never fail"},
      {"checks.a = { thread = 'x' }", "s.toml:1: thread: threads are seen only with looks"},
      {"checks.a = { log = 'x', cases = 'b' }", "s.toml:1: cases: the part main has no case \"b\""},
      {"checks.run_id = 'wrong == 0'", "s.toml:1: run_id: the manifest has a line of that name"},
      {"tables.'../a.csv' = 'case'", "s.toml:1: ../a.csv: name a table as a file"},
      {"tables.'a.csv' = 'mode(total_us)'", "s.toml:1: a.csv: no function \"mode\""},
      {"[part]\nname = 'a'", "s.toml:1: part: begin each"},
      {"[[part]]\nname = 'a'\n[[part]]\nname = 'a'", "s.toml:3: part: the part a is there twice"},
      {"[[part]]\nbackend = 'mpi'", "s.toml:2: backend: this belongs above the first [[part]]"},
      {"replicates = 10000\nfactors.A = [1, 2, 3, 4]\nfactors.B = [1, 2, 3]",
       "120000 runs; a study may have"}};
  for (const auto& [text, message] : refusals)
    EXPECT_THAT(refusal_of(text), testing::HasSubstr(message)) << text;
}

TEST(StudyFile, InnermostSettingWinsAndCasesKeepTheFilesOrder) {
  const Study study = parse_study(
      "\xef\xbb\xbfiterations = 2\r\nenvironment.A = 1\r\n[[part]]\r\niterations = 3\r\n"
      "cases.z = { A = false }\r\ncases.a = { iterations = 4 }\r\n"
      "factors.size = ['1K', '2K']\r\n",
      "s.toml");
  const std::vector<StudyCase>& cases = study.parts.at(0).cases;
  ASSERT_EQ(cases.size(), 4U);
  EXPECT_EQ(cases[1].name, "z size=2K");
  EXPECT_EQ(cases[1].setup.sizes, std::vector<Bytes>{2048});
  EXPECT_EQ(cases[1].setup.iterations, 3);
  EXPECT_EQ(cases[1].setup.environment.at("A"), std::nullopt);
  EXPECT_EQ(cases[2].setup.iterations, 4);
  EXPECT_EQ(cases[2].setup.environment.at("A"), "1");
}

TEST(StudyFile, CasesWithOddNamesGetFoldersOfTheirOwn) {
  const Study study = parse_study("replicates = 1\nfactors.X = ['a/b', 'a^b', 'a_b', '..']", "s.toml");
  std::vector<std::string> folders;
  for (const lab::Replicate& run : schedule(study)) folders.push_back(run.folder());
  EXPECT_THAT(folders, testing::ElementsAre("raw/main/1+a_b_r1", "raw/main/2+a_b_r1", "raw/main/a_b_r1",
                                            "raw/main/4+___r1"));
}

TEST(StudyFile, ShippedOnesHaveTheirRuns) {
  for (const auto& [name, runs] : {std::pair{"proxy-socket", 47U}, {"one-rank", 3U}, {"mpi-tcp", 49U}}) {
    const Study study = load_study(name);
    EXPECT_EQ(schedule(study).size(), runs) << name;
  }
}

TEST(StudyFile, DamagedOneIsReadOrRefusedWithALine) {
  std::mt19937 random(1);
  for (int attempt = 0; attempt < 100; ++attempt) {
    std::string text(shipped_studies()[random() % shipped_studies().size()].text);
    text.erase(random() % text.size(), 1 + random() % 20);
    const std::string refusal = refusal_of(text);
    EXPECT_TRUE(refusal == "accepted" || refusal.starts_with("s.toml:")) << refusal;
  }
}

}  // namespace
}  // namespace collsight::lab
