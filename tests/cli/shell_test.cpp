// What collsight gives to shells and terminals: completion, the manual page, and escape codes.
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
    for command in $(collsight --help | sed -nE '/^Subcommands/I,$s/^  ([a-z]+) .*/\1/p'); do
      collsight $command --help | grep -oE '^ +(-[a-zA-Z], *)?--[a-z_-]+' | grep -oE -- '--.*'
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
