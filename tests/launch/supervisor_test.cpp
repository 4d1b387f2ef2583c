// The supervisor on real processes: see scripted_rank.cpp.
#include "launch/supervisor.hpp"

#include <gmock/gmock.h>

#include <csignal>
#include <thread>

#include "launch/interrupt.hpp"
#include "launch/progress_file.hpp"
#include "support/shell.hpp"

namespace collsight::launch {
namespace {

constexpr Nanos kShortTimeout = std::chrono::seconds{1};
constexpr Nanos kLongTimeout = std::chrono::minutes{1};

class Supervising : public testing::Test {
 protected:
  /// With `as_rank`, it is that one of a launcher's processes.
  Supervisor start(const std::vector<std::string>& scripts, Timeouts timeouts = {kLongTimeout},
                   std::optional<int> as_rank = std::nullopt, bool shares = true) {
    Placement placement{.backend = BackendKind::nccl, .ranks = static_cast<int>(scripts.size())};
    placement.machine.gpus.resize(1);
    if (as_rank) {
      placement.launcher =
          Launcher{.kind = LauncherKind::srun, .rank = *as_rank, .ranks = placement.ranks, .one_host = true};
      placement.one_of_many = true;
    }
    return {placement,
            {.program = test::built("tests/scripted_rank"), .logs = scratch.path(), .socket_probe = false},
            {scripts.begin(), scripts.end()},
            timeouts,
            shares ? scratch.path() : ""};
  }

  static const Progress& progress_of(const Supervisor& supervisor, std::size_t rank) {
    return supervisor.seen().ranks.at(rank).progress.value();
  }

  static bool await_start(Supervisor& supervisor, std::size_t rank) {
    return supervisor.await([&] {
      return supervisor.seen().ranks[rank].progress.value_or(Progress{}).state == RankState::running;
    });
  }

  test::Scratch scratch;
};

TEST_F(Supervising, RanksThatKeepMovingMayOutlastTheTimeout) {
  Supervisor supervisor = start({"work", "finish"}, {kShortTimeout, kLongTimeout});
  EXPECT_EQ(supervisor.await_end(), JobEnding::finished);
  EXPECT_EQ(progress_of(supervisor, 0).calls, 28);
  EXPECT_EQ(supervisor.seen().ranks[1].log, scratch / "1.log");
  std::string printed;
  for (int again = 0; again < 2; ++again)
    supervisor.read_output([&](std::string_view line) { printed += line; });
  EXPECT_EQ(printed, "workfinish");
}

TEST_F(Supervising, RankThatFailsGivesItsWordsAndItsOutput) {
  Supervisor supervisor = start({"wait", "fail"});
  EXPECT_EQ(supervisor.await_end(), JobEnding::failed);
  EXPECT_EQ(progress_of(supervisor, 1).state, RankState::failed);
  EXPECT_EQ(progress_of(supervisor, 1).text, "no way");
  EXPECT_EQ(supervisor.failure("").postscript, "\n  fail");
}

TEST_F(Supervising, RankThatIsKilledHasItsSignal) {
  Supervisor supervisor = start({"wait", "die"});
  EXPECT_EQ(supervisor.await_end(), JobEnding::failed);
  EXPECT_EQ(progress_of(supervisor, 1).state, RankState::died);
  EXPECT_EQ(supervisor.seen().ranks[1].exit, Exit{.signal = SIGKILL});
  EXPECT_EQ(supervisor.seen().ranks[0].exit, std::nullopt);
}

TEST_F(Supervising, RankThatExitsWithZeroBeforeItHasFinishedHasDied) {
  Supervisor supervisor = start({"finish", "quit"});
  EXPECT_EQ(supervisor.await_end(), JobEnding::failed);
  EXPECT_EQ(supervisor.seen().ranks[0].exit, std::nullopt);
  EXPECT_EQ(supervisor.seen().ranks[1].exit, Exit{});
}

TEST_F(Supervising, HungRankIsBehindAndAFrozenOneIsSilentAndBothAreEnded) {
  Supervisor supervisor = start({"wait", "hang", "freeze"}, {kShortTimeout});
  for (const std::size_t rank : {0, 1, 2}) await_start(supervisor, rank);
  EXPECT_EQ(supervisor.await_end(), JobEnding::stalled);
  const Supervision& seen = supervisor.seen();
  EXPECT_GT(seen.still, kShortTimeout);
  EXPECT_LT(progress_of(supervisor, 1).calls, progress_of(supervisor, 0).calls);
  EXPECT_GE(seen.ranks[2].silent, seen.still);
  EXPECT_LT(seen.ranks[1].silent, seen.still);
  supervisor.stop();
  for (const RankStatus& rank : seen.ranks) EXPECT_NE(::kill(rank.progress->pid, 0), 0);
}

TEST_F(Supervising, ConnectingHasSixTimeouts) {
  Supervisor supervisor = start({"connect"}, {kShortTimeout / 10});
  EXPECT_EQ(supervisor.await_end(), JobEnding::stalled);
  EXPECT_GT(supervisor.seen().still, kShortTimeout / 10 * 6);
  EXPECT_FALSE(supervisor.began());
}

TEST_F(Supervising, RanksMayStandStillWhileNobodyWaitsForThem) {
  Supervisor supervisor = start({"wait"});
  ASSERT_TRUE(await_start(supervisor, 0));
  supervisor.set_timeouts({kProgressPeriod});
  std::this_thread::sleep_for(2 * kProgressPeriod);
  EXPECT_TRUE(supervisor.await([asked = 0]() mutable { return ++asked == 2; }));
}

TEST_F(Supervising, LinesOfAnEarlierRunAreIgnored) {
  append_progress(progress_file(scratch.path(), 1), {.state = RankState::died}, Exit{.signal = SIGKILL});
  EXPECT_EQ(start({"finish", "finish"}, {kLongTimeout}, 0).await_end(), JobEnding::finished);
}

TEST_F(Supervising, LeaderLearnsHowAnotherHostsRankDied) {
  Supervisor leader = start({"wait", "die"}, {kLongTimeout}, 0);
  EXPECT_EQ(start({"wait", "die"}, {kLongTimeout}, 1).await_end(), JobEnding::failed);
  EXPECT_EQ(leader.await_end(), JobEnding::failed);
  EXPECT_EQ(leader.seen().ranks[1].exit, Exit{.signal = SIGKILL});
}

TEST_F(Supervising, LeaderLearnsThatAnotherHostsRankWasOnlyStopped) {
  Supervisor leader = start({"finish", "wait"}, {kLongTimeout}, 0);
  Supervisor follower = start({"finish", "wait"}, {kLongTimeout}, 1);
  ASSERT_TRUE(await_start(follower, 1));
  follower.stop();
  leader.await_end();
  EXPECT_EQ(progress_of(leader, 1).state, RankState::stopped);
}

TEST_F(Supervising, HostsWithNoSharedFolderEachGetTheirTask) {
  for (const int rank : {0, 1}) {
    Supervisor supervisor = start({"finish", "finish"}, {kLongTimeout}, rank, false);
    EXPECT_EQ(supervisor.await_end(), JobEnding::finished);
    EXPECT_TRUE(supervisor.began());
    EXPECT_EQ(supervisor.seen().ranks.at(1 - rank).progress, std::nullopt);
  }
}

TEST_F(Supervising, InterruptionEndsTheWaitAndThenTheProcess) {
  const auto interrupted = [this] {
    catch_interruptions();
    if (Supervisor supervisor = start({"wait"});
        supervisor.await_end([] { std::raise(SIGINT); }) != JobEnding::interrupted)
      return;
    honour_interruption();
  };
  EXPECT_EXIT(interrupted(), testing::KilledBySignal(SIGINT), "");
}

}  // namespace
}  // namespace collsight::launch
