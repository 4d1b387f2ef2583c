// The scripts of examples/slurm/every-job: under a real Slurm, and by themselves where things go wrong.
#include <gmock/gmock.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "support/shell.hpp"

namespace collsight::test {
namespace {

class EveryJob : public testing::Test {
 protected:
  void SetUp() override {
    if (::geteuid() != 0) GTEST_SKIP() << "Slurm runs these scripts as root.";
  }

  [[nodiscard]] Outcome run(const std::string& script) const {
    return scratch.run("umask 022; . $SOURCE/tests/hosts/every_job.sh\n" + script);
  }

  [[nodiscard]] bool can_run_slurm() const {
    return scratch.run("PATH=$PATH:/usr/sbin command -v slurmctld && $SOURCE/tests/hosts/cluster.sh true")
               .status == 0;
  }

  /// $JOB is a job on three hosts, in which node-b is late.
  [[nodiscard]] Outcome run_under_slurm(const std::string& settings, const std::string& script) const {
    scratch.write("job.sh", script);
    return run("echo " + settings + R"sh( >>site/settings.sh
      export JOB="srun -N 3 -n 3 --mpi=pmix $PWD/site/bin/hosts_job 30 1"
      mkdir -p -m 1777 disks/node-{a,b,c}/tmp; chmod 755 disks disks/*
      timeout --signal KILL 200 $SOURCE/tests/hosts/{cluster,slurm}.sh bash job.sh)sh");
  }

  [[nodiscard]] nlohmann::json list() const {
    return nlohmann::json::parse(scratch.run("collsight jobs shared --json").out);
  }

  Scratch scratch;
};

TEST_F(EveryJob, SlurmRecordsOnEachNodeAndTheDigestsNameTheSlowHost) {
  if (!can_run_slurm()) GTEST_SKIP() << "It needs namespaces, and Debian's slurm-wlm.";
  const Outcome outcome = run_under_slurm("record_to=node", R"sh(
    as_user $JOB
    as_user sbatch --quiet -N 3 --wrap "$JOB"
    as_user NCCL_PROFILER_PLUGIN=mine srun printenv NCCL_PROFILER_PLUGIN COLLSIGHT_DIR 2>/dev/null
    await eval '[ -z "$(squeue --noheader)" ] && [ "$(ls disks/*/collsight | grep -c "^[0-9e]")" = 0 ]'
    sinfo --noheader --format %T; stat -c '%n %u' shared/*)sh");
  EXPECT_EQ(outcome.out, "mine\nidle\nshared/1 65534\nshared/2 65534\n") << outcome;
  EXPECT_EQ(
      list().at("hosts").at(0),
      nlohmann::json::parse(R"({"host":"node-b","jobs":2,"blamed_by":["2","1"],"causes":["late_rank"]})"));
}

TEST_F(EveryJob, SlurmRecordsStraightToTheSharedFolderAndABrokenSetUpHarmsNoJob) {
  if (!can_run_slurm()) GTEST_SKIP() << "It needs namespaces, and Debian's slurm-wlm.";
  const Outcome outcome = run_under_slurm("record_to=shared", R"sh(
    as_user $JOB
    as_user srun true
    await test ! -e shared/2
    mv shared away
    as_user srun -N 3 sh -c 'printf "${COLLSIGHT_DIR:-x}"'
    mv away shared; rm site/settings.sh
    as_user srun -N 3 sh -c 'printf "${COLLSIGHT_DIR:-y}"'
    await eval '[ -z "$(squeue --noheader)" ]'
    sinfo --noheader --format %T)sh");
  EXPECT_EQ(outcome.out, "xxxyyyidle\n") << outcome;
  EXPECT_EQ(list().at("jobs").at(0).at("findings").at(0).at("host"), "node-b");
}

TEST_F(EveryJob, AUsersOwnPluginIsLeftAloneAndAnotherJobsFolderIsNotInherited) {
  const Outcome outcome = run(R"sh(
    slurm_calls prolog 7
    mkdir lib home; touch lib/libnccl-profiler.so; echo NCCL_PROFILER_PLUGIN=mine >home/.nccl.conf
    ours=NCCL_PROFILER_PLUGIN=$PWD/site/lib/libnccl-profiler-collsight.so
    inherited="$ours COLLSIGHT_DIR=$PWD/local/collsight/6"
    for settings in '' "$inherited" "$inherited SLURM_JOB_ID=8" "$inherited LD_LIBRARY_PATH=/none:$PWD/lib" \
        "$inherited NCCL_PROFILER_PLUGIN=mine" NCCL_PROFILER_PLUGIN=none "$ours" "$ours COLLSIGHT_DIR=mine" HOME=$PWD/home; do
      echo "-$(as_user env -i SLURM_JOB_ID=7 $settings "$PWD/site/task-prolog.sh" | grep COLLSIGHT_DIR | sed "s|$PWD||")"
    done)sh");
  EXPECT_EQ(outcome.out,
            "-export COLLSIGHT_DIR=/local/collsight/7\n-export COLLSIGHT_DIR=/local/collsight/7\n"
            "-unset COLLSIGHT_DIR\n-unset COLLSIGHT_DIR\n-\n-\n-\n-\n-\n")
      << outcome;
}

TEST_F(EveryJob, RootUsesNoNodeFolderThatAUserCouldChange) {
  const Outcome outcome = run(R"sh(
    mkdir target; mkdir -m 777 open; mkdir open/inner; as_user mkdir theirs; as_user ln -s ../target link
    for folder in work open/inner work/theirs work/link work/theirs/below; do
      echo "node_folder=$PWD/$folder" >>site/settings.sh
      slurm_calls prolog 7; slurm_calls epilog 7
    done
    find target open work -mindepth 1 | sort)sh");
  EXPECT_EQ(outcome.out, "open/inner\nwork/link\nwork/theirs\n") << outcome;
}

TEST_F(EveryJob, ARecordingThatCannotBeDeliveredWaitsAndACrashedNodesFollowsIt) {
  const Outcome outcome = run(R"sh(
    printf '#!/bin/sh\nid -u >"$4/by"\n' >site/bin/collsight
    mkdir kept; touch kept/file
    for job in 7 8 9; do slurm_calls prolog $job; as_user ln -s "$PWD/kept" ../local/collsight/$job/link; done
    as_user ln -s ../work ../shared/7
    slurm_calls epilog 7
    await grep -qrs 'belongs to another user' local/collsight
    rm shared/7; echo another-boot >local/collsight/8.ready
    slurm_calls epilog 10
    await eval '! ls -d local/collsight/ended.* &>/dev/null'
    grep -r . shared | sort; echo local/collsight/* kept/* work/*)sh");
  EXPECT_EQ(outcome.out,
            "shared/7/by:65534\nshared/8/by:65534\n"
            "local/collsight/9 local/collsight/9.ready local/collsight/lock kept/file work/*\n")
      << outcome;
}

}  // namespace
}  // namespace collsight::test
