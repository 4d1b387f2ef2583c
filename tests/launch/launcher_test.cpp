#include "launch/launcher.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace collsight::launch {
namespace {

class UnderLauncher : public testing::Test {
 protected:
  void SetUp() override { forget_launcher(); }
  void TearDown() override { forget_launcher(); }

  static void set(const std::map<std::string, std::string>& variables) {
    for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
  }

  static void set_srun() {
    set({{"SLURM_PROCID", "25"},
         {"SLURM_STEP_NUM_TASKS", "28"},
         {"SLURM_LOCALID", "1"},
         {"SLURM_NODEID", "3"},
         {"SLURM_STEP_TASKS_PER_NODE", "8(x3),4"},
         {"SLURM_JOB_ID", "812"},
         {"SLURM_STEP_ID", "2"},
         {"SLURM_STEP_NODELIST", "gpu[07-09,12]"}});
  }

 private:
  static void forget_launcher() {
    for (const auto& [name, none] : without_launcher()) ::unsetenv(name.c_str());
  }
};

TEST_F(UnderLauncher, SrunGivesThePlaceOnAnUnevenHost) {
  set_srun();
  const Launcher launcher = outer_launcher().value();
  EXPECT_EQ(launcher.kind, LauncherKind::srun);
  EXPECT_EQ(std::tuple(launcher.rank, launcher.ranks, launcher.local_rank, launcher.local_ranks),
            std::tuple(25, 28, 1, 4));
  EXPECT_FALSE(launcher.one_host);
  EXPECT_FALSE(launcher.serves_mpi);
  EXPECT_EQ(launcher.job, "812.2");
  EXPECT_TRUE(meeting_address(launcher).value().starts_with("gpu07:2"));
}

TEST_F(UnderLauncher, SrunsPmi2IsTriedOnlyAcrossHosts) {
  set_srun();
  set({{"PMI_RANK", "25"}});
  EXPECT_TRUE(outer_launcher().value().serves_mpi);
  set({{"SLURM_STEP_TASKS_PER_NODE", "28"}});
  EXPECT_FALSE(outer_launcher().value().serves_mpi);
}

TEST_F(UnderLauncher, TwoStepsOfAJobMeetOnDifferentPorts) {
  set_srun();
  const auto first = meeting_address(outer_launcher().value());
  set({{"SLURM_STEP_ID", "3"}});
  EXPECT_NE(meeting_address(outer_launcher().value()), first);
}

TEST_F(UnderLauncher, BatchScriptAndSingleTaskAreNoRanks) {
  set({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "16"}});
  EXPECT_FALSE(outer_launcher());
  set({{"SLURM_STEP_NUM_TASKS", "1"}});
  EXPECT_FALSE(outer_launcher());
}

TEST_F(UnderLauncher, TorchrunInsideSrunWinsAndMeetsBesideItsStore) {
  set_srun();
  set({{"RANK", "9"},
       {"WORLD_SIZE", "16"},
       {"LOCAL_RANK", "1"},
       {"LOCAL_WORLD_SIZE", "8"},
       {"MASTER_ADDR", "fe80::1"},
       {"MASTER_PORT", "29500"},
       {"TORCHELASTIC_RUN_ID", "../my run"}});
  const Launcher launcher = outer_launcher().value();
  EXPECT_EQ(launcher.rank, 9);
  EXPECT_EQ(launcher.job, "..-my-run");
  EXPECT_EQ(meeting_address(launcher), "[fe80::1]:29501");
  // As with --standalone, which takes any free port.
  set({{"MASTER_PORT", "45123"}});
  EXPECT_EQ(meeting_address(launcher), "[fe80::1]:20123");
}

TEST_F(UnderLauncher, RankOutsideTheJobIsAnError) {
  set({{"RANK", "2"}, {"WORLD_SIZE", "2"}});
  EXPECT_THROW(outer_launcher(), Error);
}

TEST(HostList, FirstHostKeepsItsZerosAndEveryDimension) {
  EXPECT_EQ(first_host("login1,gpu[1-3]"), "login1");
  EXPECT_EQ(first_host("gpu[007,9]"), "gpu007");
  EXPECT_EQ(first_host("rack[2-3]-n[01-04].example,other"), "rack2-n01.example");
}

}  // namespace
}  // namespace collsight::launch
