#include "import/imported.hpp"

namespace collsight::test {
namespace {

class CompareLogs : public Imported {
 protected:
  [[nodiscard]] Outcome gate(const std::string& before, const std::string& after) const {
    scratch.write("a.log", before);
    scratch.write("b.log", after);
    return run("compare a.log b.log --fail-on-regression 10");
  }

  const std::string whole = TestsLog().text();
};

TEST_F(CompareLogs, ARunThatWentWrongFailsHoweverFastItWas) {
  const std::string begun = whole.substr(0, whole.find("     1048576"));
  const std::string unended = whole.substr(0, whole.find("# Out of bounds"));
  const TestsLog other{Collective::broadcast};
  const std::string row = other.row(4096, 0);
  for (const auto& [log, fault] : std::vector<std::pair<std::string, std::string>>{
           {begun, "B was cut short, and lacks 14 cases"},
           {unended + "node-a: Test NCCL failure common.cu:401 'system error'\n",
            "B failed in the run at b.log:1"},
           {replaced(whole, "0 OK", "2 FAILED"), "B failed the benchmark's own check"},
           {whole + replaced(other.text(), row, replaced(row, "    0\n", "    7\n")),
            "B has wrong data in 1 case"}}) {
    const Outcome outcome = gate(whole, log);
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(json_of("compare a.log b.log --json")["faults"].dump(), HasSubstr(fault));
    EXPECT_EQ(gate(log, whole).status, 0) << fault;
  }
  EXPECT_EQ(gate(whole, unended).status, 0);

  const std::string old =
      "# size count type redop time algbw busbw error time algbw busbw error\n"
      "1048576 262144 float sum 50.00 20.97 36.70 2e-07 50.00 20.97 36.70 2e-07\n";
  EXPECT_EQ(gate(old, old).status, 0);
  EXPECT_EQ(gate(old, replaced(old, "2e-07\n", "1e+00\n")).status, 1);
}

TEST_F(CompareLogs, OneSlowSizeStandsOutAmongSingleSamples) {
  const TestsLog slow{
      .factor = [](Bytes size, bool in_place, int) { return size == 4096 && in_place ? 3 : 1; }};
  EXPECT_THAT(gate(whole, slow.text()).out,
              AllOf(HasSubstr("At worst, unjudged: all_reduce (in place) at 4 KiB: 3.0 × the time"),
                    HasSubstr("+200.0%        ?  over the threshold"), Not(HasSubstr("At best"))));
}

TEST_F(CompareLogs, ALogBesideRunFoldersIsNotLeftOutInSilence) {
  scratch.write("runs/night.log", whole);
  ASSERT_EQ(scratch.run("tar xf $SOURCE/tests/fixtures/ddp-healthy.tar.gz -C runs").status, 0);
  EXPECT_THAT(json_of("compare runs runs/ddp-healthy --json")["notes"].dump(),
              HasSubstr("A: Only collsight's own runs in runs were read, and not night.log."));
}

}  // namespace
}  // namespace collsight::test
