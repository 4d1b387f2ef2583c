// What collsight gives to shells and terminals: help, completion, the manual page, and escape codes.
#include <gmock/gmock.h>

#include "support/shell.hpp"

namespace collsight::test {
namespace {

using testing::HasSubstr;

/// What bash offers for the last word of `line`, on one line.
std::string bash_offers(const std::string& line) {
  const Scratch scratch;
  scratch.write("folder/file", "");
  scratch.write("fable", "");
  return scratch
      .run("source <(collsight completion bash); COMP_WORDS=(" + line + R"sh()
            COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _collsight collsight "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
            printf '%s\n' "${COMPREPLY[@]}" | sort | xargs echo -n)sh")
      .out;
}

TEST(Help, ShowsEachCommandOnceUnderItsTask) {
  const Outcome outcome = Scratch().run(R"sh(
    collsight --help | awk '/:$/ { task = $0 } /^  [a-z]/ { print task, $1 }' >shown
    collsight completion fish | sed -nE 's/.*use_subcommand -a ([a-z]+) .*/\1/p' | sort >all
    sed 's/.* //' shown | sort | diff all - && cat shown)sh");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("Find out why a job is slow, hung or died: why\n"));
  EXPECT_THAT(outcome.out, HasSubstr("Accept a cluster: check\nAccept a cluster: bench\n"));
}

TEST(Help, ShowsUsageAndHeadingsButNoRulesBetweenOptions) {
  const Outcome outcome = Scratch().run("for command in why predict bench; do collsight $command -h; done");
  EXPECT_EQ(outcome.status, 0) << outcome;
  for (const char* part :
       {"Usage: collsight why [OPTION...] PATH...\n", "predict [OPTION...] [PATH] --table PATH\n",
        "\nCost tables:\n  --database-path, --output-dir DIR\n", "bench [OPTION...] [LIST]\n",
        "\nExit status: 0"})
    EXPECT_THAT(outcome.out, HasSubstr(part));
  EXPECT_THAT(outcome.out, testing::Not(testing::ContainsRegex("Excludes|Needs:")));
  EXPECT_THAT(Scratch().run("collsight why run --json --suspect-hosts").err, HasSubstr("excludes"));
}

TEST(Help, SuggestsWhatATypoMeantAndRunsNothing) {
  for (const auto& [typed, ending] : std::vector<std::pair<std::string, std::string>>{
           {"chekc --ranks 2", "unknown command \"chekc\"; did you mean check?\n"},
           {"wyh --help", "did you mean why?\n"},
           {"help", "did you mean --help?\n"},
           {"--verison", "did you mean --version?\n"},
           {"frobnicate", "unknown command \"frobnicate\"; see collsight --help\n"},
           {"''", "unknown command \"\"; see collsight --help\n"},
           {"why run --jsno", "did you mean --json?\n"},
           {"why run --hang_after=3", "did you mean --hang-after?\n"},
           {"record --socket -- echo ran", "did you mean --sockets?\n"},
           {"why run --frobnicate", "see collsight why --help\n"}}) {
    const Outcome outcome = Scratch().run("collsight " + typed);
    EXPECT_EQ(outcome.status, 2) << typed;
    EXPECT_EQ(outcome.out, "") << typed;
    EXPECT_THAT(outcome.err, testing::EndsWith(ending));
  }
}

TEST(Completion, BashOffersWhatFitsThePlace) {
  EXPECT_EQ(bash_offers("collsight che"), "check");
  EXPECT_EQ(bash_offers("collsight check --inj"), "--inject");
  EXPECT_EQ(bash_offers("collsight check --backend ''"), "mpi nccl");
  EXPECT_EQ(bash_offers("collsight check --backend = n"), "nccl");
  EXPECT_EQ(bash_offers("collsight check --ranks ''"), "");
  EXPECT_EQ(bash_offers("collsight check -o f"), "folder");
  EXPECT_EQ(bash_offers("collsight check --nccl-library f"), "fable folder");
  EXPECT_THAT(bash_offers("collsight record -o run -- collsig"), HasSubstr("collsight"));
}

TEST(Completion, EveryOptionInTheHelpIsInTheManualAndInEachScript) {
  const Outcome outcome = Scratch().run(R"sh(
    for command in $(collsight --help | sed -nE 's/^  ([a-z]+) .*/\1/p'); do
      collsight $command --help | grep -oE '^  (-[a-zA-Z], )?--[a-z_-]+' | grep -oE -- '--.*'
    done | sort -u >options
    collsight manual | sed -E 's/\\(f.)?//g' >manual
    for shell in bash zsh fish; do collsight completion $shell | sed 's/ -l / --/g' >$shell; done
    for file in manual bash zsh fish; do grep -oE -- '--[a-z_-]+' $file | sort -u | comm -23 options - >&2; done
    cat options)sh");
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("--inject\n"), HasSubstr("--follow\n")));
}

TEST(Terminal, GetsEscapeCodesUnlessItsUserDeclinesThem) {
  const auto shown = [](const std::string& settings) {
    return Scratch()
        .run("ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 " + settings +
             " script -qc 'collsight check --backend mpi --ranks 2 -e 64 --collectives all_reduce "
             "--inject late-rank=1:20' /dev/null")
        .out;
  };
  EXPECT_THAT(shown("TERM=xterm NO_COLOR="), HasSubstr("\x1b["));
  for (const char* settings : {"TERM=xterm NO_COLOR=1", "TERM=dumb NO_COLOR="})
    EXPECT_THAT(shown(settings), testing::AllOf(HasSubstr("0/1 "), testing::Not(HasSubstr("\x1b"))));
}

}  // namespace
}  // namespace collsight::test
