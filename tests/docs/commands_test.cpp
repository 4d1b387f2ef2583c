// Runs the commands that the README and the docs show, taken from the pages themselves.
#include <nlohmann/json.hpp>

#include "docs/account.hpp"
#include "docs/page.hpp"
#include "import/imported.hpp"

namespace collsight::test {
namespace {

/// A machine with no GPU. The function sees a status that a pipe or a substitution would hide.
constexpr const char* kPrelude = R"sh(
  export COLLSIGHT_SYSTEM_ROOT=$PWD/root CUDA_VISIBLE_DEVICES= TMPDIR=$PWD PATH=$PWD/bin:$PATH
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  export OMPI_MCA_plm_rsh_agent=false
  collsight() { timeout 60 collsight "$@" || { [ $? = 1 ] && touch found; } || { touch failed; return 2; }; }
  # A launcher passes on a finding's status, and has the same one for its own failure.
  mpirun() { command mpirun "$@" >launched || { grep -q '^Report: ' launched && touch found; }; }
  set -o pipefail
)sh";

Account listed_commands() { return Account(source_text("tests/docs/commands.txt")); }

/// Whether the newest run of `check` has findings, and only such as a busy machine gives.
bool was_only_slow(const Scratch& playground) {
  const std::string verdict =
      playground.run("cat \"$(ls -t */verdict.json */*/verdict.json | head -n 1)\"").out;
  const nlohmann::json parsed = nlohmann::json::parse(verdict, nullptr, false);
  const std::set<std::string> of_speed{"late_rank", "slow_link", "starved_proxy",
                                       "too_slow",  "dip",       "unstable"};
  return parsed.contains("findings") && !parsed["findings"].empty() &&
         std::ranges::all_of(parsed["findings"], [&](const nlohmann::json& finding) {
           return of_speed.contains(finding.at("cause"));
         });
}

testing::AssertionResult runs(const Scratch& playground, const std::string& command,
                              Expected status = Expected::zero) {
  const Outcome outcome = playground.run(kPrelude + command);
  const bool failed = std::filesystem::remove(playground / "failed") || outcome.status != 0;
  const bool found = std::filesystem::remove(playground / "found");
  const bool excused = found && status == Expected::one_if_slow && was_only_slow(playground);
  if (!failed && (found == (status == Expected::one) || excused)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << command << (found ? "\nfound something\n" : "\nfound nothing\n")
                                     << outcome;
}

/// An unknown option is the last thing that the parser objects to, after values, and it names all of them. So
/// if it names only the one that was added, the rest is right, and nothing has been started.
testing::AssertionResult parses(const std::string& command) {
  static const std::regex kCall(R"(\bcollsight ([a-z][^|&>)]*))");
  static const std::regex kOnlyTheAdded("not expected: (-- )?--never-known;");
  const std::vector<std::string> calls = all_matches(command, kCall);
  if (calls.empty()) return testing::AssertionFailure() << "no call of collsight in: " << command;
  for (std::string call : calls) {
    call.insert(std::min(call.find(' '), call.size()), " --never-known");
    const Outcome outcome = Scratch().run("collsight " + call);
    if (!std::regex_search(outcome.err, kOnlyTheAdded))
      return testing::AssertionFailure() << command << '\n' << outcome;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult works(const Scratch& playground, const Treated& treated) {
  if (treated.treatment == Treatment::run) return runs(playground, treated.command, treated.status);
  if (treated.treatment == Treatment::parse) return parses(treated.command);
  if (treated.treatment == Treatment::skip)
    return runs(playground, "bash -n <<'END'\n" + treated.command + "\nEND\n");
  return testing::AssertionFailure() << "say in tests/docs/commands.txt how to test: " << treated.command;
}

class Commands : public testing::TestWithParam<std::string> {};

TEST_P(Commands, Work) {
  const Scratch playground;
  playground.write("sample.log", TestsLog().text());
  const Outcome filled = playground.run("$SOURCE/tests/docs/playground.sh");
  ASSERT_EQ(filled.status, 0) << filled;
  Account account = listed_commands();
  for (const Excerpt& command : read_page(GetParam()).commands)
    EXPECT_TRUE(works(playground, account.treat(command.text))) << command.place;
}

std::vector<std::string> pages_with_commands() {
  std::vector<std::string> names = page_names();
  std::erase_if(names, [](const std::string& name) { return read_page(name).commands.empty(); });
  return names;
}

INSTANTIATE_TEST_SUITE_P(Of, Commands, testing::ValuesIn(pages_with_commands()),
                         [](const testing::TestParamInfo<std::string>& page) {
                           return replaced(std::filesystem::path(page.param).stem(), "-", "_");
                         });

TEST(Account, HasNoEntryThatNoPageNeeds) {
  Account account = listed_commands();
  for (const std::string& name : page_names()) {
    for (const Excerpt& command : read_page(name).commands) account.treat(command.text);
  }
  EXPECT_THAT(account.unused(), IsEmpty());
}

TEST(Account, AStatusOtherThanTheListedOneFails) {
  const Scratch playground;
  ASSERT_EQ(
      playground.run("for run in healthy late-steps; do tar xf $SOURCE/tests/fixtures/ddp-$run.tar.gz; done")
          .status,
      0);
  Account nothing_listed("");
  Account listed("# A reason.\nfinds why\ntimed check\n");
  EXPECT_TRUE(works(playground, nothing_listed.treat("collsight why ddp-healthy")));
  EXPECT_FALSE(works(playground, nothing_listed.treat("collsight why ddp-late-steps | cat")));
  EXPECT_TRUE(works(playground, listed.treat("collsight why ddp-late-steps")));
  EXPECT_FALSE(works(playground, listed.treat("collsight why ddp-healthy")));
  const std::string check = "collsight check --ranks 2 -e 64 --collectives all_reduce --no-pairwise ";
  EXPECT_TRUE(works(playground, listed.treat(check + "--min-busbw 1000")));
  EXPECT_FALSE(works(playground, listed.treat(check + "--inject wrong-data=1")));
}

TEST(Account, WrongAndUnlistedCommandsFail) {
  const Page page = parse_page("wrong.md", R"md(
Try `collsight wye`, or `collsight why absent \| cat`.
```sh
echo "$(collsight why absent)"
srun collsight check \
    --no-such-option
srun collsight check --inject nonsense
collsight report run -o /elsewhere/run.html
make
```
```
collsight tune --live --budget soon   # a block with no language
export A="
```
)md");
  ASSERT_EQ(page.commands.size(), 9);
  Account account("# A reason.\nrun ^echo\nparse ^srun|--live\nskip ^export\n");
  for (const Excerpt& command : page.commands)
    EXPECT_FALSE(works(Scratch(), account.treat(command.text))) << command.text;
}

}  // namespace
}  // namespace collsight::test
