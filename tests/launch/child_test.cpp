#include "launch/child.hpp"

#include <gtest/gtest.h>

#include <csignal>
#include <thread>

#include "base/error.hpp"
#include "support/shell.hpp"

namespace collsight::launch {
namespace {

constexpr std::chrono::seconds kPatience{60};

Invocation shell(const std::string& script) { return {.program = "/bin/bash", .arguments = {"-c", script}}; }

TEST(Child, TellsAStatusFromASignal) {
  EXPECT_EQ(show_exit(Child(shell("exit 3")).wait(kPatience).value()), "exited with status 3");
  EXPECT_EQ(Child(shell("kill -KILL $$")).wait(kPatience).value().signal, SIGKILL);
}

TEST(Child, GetsChangedVariablesAndLosesRemovedOnes) {
  Invocation echo = shell("echo \"$ADDED,${HOME-removed}\"");
  echo.variables = {{"ADDED", "a b"}, {"HOME", std::nullopt}};
  EXPECT_EQ(output_of(echo, kPatience), "a b,removed\n");
}

TEST(Child, OneThatFailsOrRunsTooLongGivesNoOutput) {
  EXPECT_EQ(output_of(shell("echo half; exit 1"), kPatience), std::nullopt);
  EXPECT_EQ(output_of(shell("echo half; sleep 600"), std::chrono::milliseconds{50}), std::nullopt);
}

TEST(Child, MissingProgramIsAnError) { EXPECT_THROW(Child({.program = "/no/such/program"}), Error); }

TEST(Child, StopEndsAStoppedGrandchildInAnotherProcessGroup) {
  const test::Scratch scratch;
  Invocation parent = shell("set -m; trap '' TERM; sleep 600 & kill -STOP $!; echo $!; exec sleep 600");
  parent.log = scratch / "log";
  Child child(parent);
  while (!scratch.read("log").ends_with('\n')) std::this_thread::sleep_for(std::chrono::milliseconds{5});
  const int grandchild = std::stoi(scratch.read("log"));
  ASSERT_EQ(::kill(grandchild, 0), 0);
  child.stop();
  EXPECT_NE(::kill(grandchild, 0), 0);
}

}  // namespace
}  // namespace collsight::launch
