// check, record and why on three hosts, under real launchers. See cluster.sh.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/shell.hpp"

namespace collsight::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr int kNoNamespaces = 77;

/// "late_rank 2 node-b" for each finding.
std::vector<std::string> culprits(const nlohmann::json& verdict) {
  std::vector<std::string> all;
  for (const nlohmann::json& finding : verdict.at("findings")) {
    const nlohmann::json& host = finding.at("host");
    all.push_back(finding.at("cause").get<std::string>() + " " + finding.at("rank").dump() +
                  (host.is_null() ? "" : " " + host.get<std::string>()));
  }
  return all;
}

/// Four ranks on fewer CPUs can truly be late, beside the fault that a test plants.
std::vector<std::string> culprits_but_late_ranks(const nlohmann::json& verdict) {
  std::vector<std::string> all = culprits(verdict);
  std::erase_if(all, [](const std::string& each) { return each.starts_with("late_rank"); });
  return all;
}

class Hosts : public testing::Test {
 protected:
  void SetUp() override {
    const Outcome tried = scratch.run("$SOURCE/tests/hosts/cluster.sh true");
    if (tried.status == kNoNamespaces) GTEST_SKIP() << "This user cannot make namespaces here: " << tried.err;
    ASSERT_EQ(tried.status, 0) << tried;
  }

  /// Runs a script on node-a, inside `wrapper`. $MPIRUN starts ranks 0 on node-a, 1 and 2 on node-b and 3 on
  /// node-c.
  Outcome run(const std::string& script, const std::string& wrapper = "") {
    scratch.write("job.sh", script);
    outcome = scratch.run(R"sh(
      export MPIRUN='mpirun --mca odls_base_sigkill_timeout 0 --host node-a,node-b:2,node-c'
      timeout --signal KILL 120 $SOURCE/tests/hosts/cluster.sh )sh" +
                          wrapper + " bash job.sh");
    return outcome;
  }

  /// `why` on the hosts' own `folder`s, copied together.
  [[nodiscard]] nlohmann::json why_merged(const std::string& folder) const {
    return nlohmann::json::parse(scratch
                                     .run("mkdir all; cp disks/*/" + folder +
                                          "/*.collsight all; collsight why all --json --hang-after 0.5")
                                     .out);
  }

  [[nodiscard]] nlohmann::json saved(const std::string& file) const {
    return nlohmann::json::parse(scratch.read(file));
  }

  [[nodiscard]] bool has_slurm() const {
    return scratch.run("[ $UID = 0 ] && PATH=$PATH:/usr/sbin command -v slurmctld").status == 0;
  }

  Scratch scratch;
  Outcome outcome;
};

TEST_F(Hosts, CheckInASharedFolderNamesADeadRankAndItsHost) {
  run("$MPIRUN collsight check --backend mpi -o run -e 256 --inject dead-rank=3");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_EQ(culprits(saved("run/verdict.json")).at(0), "dead_rank 3 node-c");
  EXPECT_EQ(saved("run/verdict.json")["setup"]["hosts"], "node-a, node-b, node-c");
}

TEST_F(Hosts, CheckOnSeparateDisksCannotTellUntilTheFilesAreMerged) {
  // Pairs that run at once on the hosts' shared CPUs truly differ in speed.
  run("$MPIRUN collsight check --backend mpi -o local/run -e 64 --no-pairwise --inject late-rank=2:20");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("Cannot tell"), HasSubstr("No recording from ranks 1-3"),
                                          HasSubstr("4 series, data correct"), Not(HasSubstr("longer run"))));
  EXPECT_EQ(culprits(why_merged("run/recording")).at(0), "late_rank 2 node-b");
}

TEST_F(Hosts, CheckOnSeparateDisksLetsADeadRankSpeakAndBlamesNoOther) {
  run("$MPIRUN collsight check --backend mpi -o local/run -e 256 --inject dead-rank=2");
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("Rank 2 .*killed by signal 9")) << outcome;
  EXPECT_THAT(outcome.out, Not(testing::ContainsRegex("Rank [013] .*died|wait for rank")));
}

TEST_F(Hosts, WhyAlignsTheHostsClocksAndNamesTheLateRank) {
  run("$MPIRUN collsight record -o local/run -- $BUILD/tests/hosts_job 30 3");
  ASSERT_EQ(outcome.status, 0) << outcome;
  const nlohmann::json verdict = why_merged("run");
  EXPECT_EQ(culprits(verdict).at(0), "late_rank 3 node-c");
  EXPECT_EQ(verdict["ops"], 30);
  EXPECT_EQ(verdict["clocks"].size(), 3);
}

TEST_F(Hosts, RankKilledInMidRunIsNamedOnceItsFilesAreThere) {
  // As under Slurm, the others are left waiting. Their launcher ends them later.
  run(R"sh(
    $MPIRUN sh -c 'collsight record -o local/run -- $BUILD/tests/hosts_job 100000 -1; sleep 100' &
    until [ -s pid.2 ]; do sleep 0.05; done; kill -KILL "$(cat pid.2)"; sleep 1.5)sh");
  const nlohmann::json one_host =
      nlohmann::json::parse(scratch.run("collsight why disks/node-a/run --json --hang-after 0.5").out);
  EXPECT_THAT(culprits_but_late_ranks(one_host), testing::ElementsAre("hang null")) << outcome;
  const nlohmann::json verdict = why_merged("run");
  EXPECT_THAT(culprits_but_late_ranks(verdict), testing::ElementsAre("hang 2 node-b")) << verdict;
  EXPECT_THAT(verdict.dump(), HasSubstr("it was killed"));
}

TEST_F(Hosts, NothingOutlivesAKilledCluster) {
  const Outcome killed = scratch.run(R"sh(
    left() { grep -las "$PWD[/]mark" /proc/[0-9]*/cmdline; }
    touch mark; $SOURCE/tests/hosts/cluster.sh on node-b "touch up; exec tail -f $PWD/mark" &
    for _ in {1..600}; do [ -e up ] && break; sleep 0.05; done; left >before; kill -KILL $!
    for _ in {1..600}; do [ -z "$(left)" ] && break; sleep 0.05; done; left)sh");
  EXPECT_NE(scratch.read("before"), "");
  EXPECT_EQ(killed.out, "");
}

TEST_F(Hosts, CheckAndRecordRunUnderSlurm) {
  if (!has_slurm()) GTEST_SKIP() << "It needs root, and Debian's slurm-wlm.";
  run(R"sh(
    srun -N 3 -n 4 --mpi=pmix collsight check --backend mpi -o pmix -e 256 --inject dead-rank=3
    srun -N 1 -n 2 --mpi=pmi2 collsight check --backend mpi -o pmi2 -e 64
    srun -N 3 -n 3 --mpi=pmix collsight record -o local/run -- $BUILD/tests/hosts_job 30 1)sh",
      "$SOURCE/tests/hosts/slurm.sh");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(culprits(saved("pmix/verdict.json")).at(0), "dead_rank 3 node-c");
  EXPECT_EQ(saved("pmi2/verdict.json")["series"], 4);
  EXPECT_EQ(culprits(why_merged("run")).at(0), "late_rank 1 node-b");
}

/// Each host records to its own disk, which has room for a third of the calls, and sends only its digest on.
constexpr const char* kDigestsOfHosts = R"sh(
    export COLLSIGHT_MAX_BYTES=1M OMPI_MCA_mpi_yield_when_idle=1
    $LAUNCH collsight record -o local/run -- $BUILD/tests/hosts_job 400 1 70 110
    $LAUNCH collsight digest local/run -o digest)sh";

void expect_rotated_fault_named(const Scratch& scratch) {
  for (const std::string folder : {"disks", "digest"}) {
    const Outcome why = scratch.run("collsight why --json " + folder);
    ASSERT_EQ(why.status, 1) << why;
    const nlohmann::json verdict = nlohmann::json::parse(why.out);
    EXPECT_THAT(culprits(verdict), testing::Contains("late_rank 1 node-b")) << verdict["findings"];
    EXPECT_THAT(verdict["spans"].dump(), HasSubstr("summary"));
  }
}

TEST_F(Hosts, FaultThatHasRotatedAwayIsNamedFromTheHostsDigests) {
  run("LAUNCH='mpirun -x COLLSIGHT_MAX_BYTES --host node-a,node-b,node-c'" + std::string(kDigestsOfHosts));
  ASSERT_EQ(outcome.status, 0) << outcome;
  expect_rotated_fault_named(scratch);
}

TEST_F(Hosts, DigestsAreMadeUnderSlurm) {
  if (!has_slurm()) GTEST_SKIP() << "It needs root, and Debian's slurm-wlm.";
  run("LAUNCH='srun -N 3 -n 3 --mpi=pmix'" + std::string(kDigestsOfHosts), "$SOURCE/tests/hosts/slurm.sh");
  ASSERT_EQ(outcome.status, 0) << outcome;
  expect_rotated_fault_named(scratch);
}

/// Two stand-in GPUs on each host. `torchrun COMMAND` starts a rank on each, as that launcher would.
constexpr const char* kNcclOnHosts = R"sh(
    export STAND_IN_GPUS=2 STAND_IN_FOLDER=$PWD LD_LIBRARY_PATH=$BUILD/tests/stand-ins COLLSIGHT_SYSTEM_ROOT=$PWD/root
    unset NCCL_HOME COLLSIGHT_NCCL_LIBRARY CUDA_VISIBLE_DEVICES
    torchrun() {
      local -x WORLD_SIZE=3 LOCAL_WORLD_SIZE=1 LOCAL_RANK=0 MASTER_ADDR=node-a MASTER_PORT=29500
      RANK=1 on node-b "$@" & RANK=2 on node-c "$@" & RANK=0 "$@"; wait
    }
    )sh";

TEST_F(Hosts, NcclRanksMeetAcrossRoutedSubnetsWhereNcclsOwnWayFails) {
  run(kNcclOnHosts + std::string(R"sh(
    NCCL_COMM_ID=node-a:4000 on node-b python3 -c "'import ctypes as c; print(c.CDLL(\"libnccl.so.2\").ncclGetUniqueId(c.create_string_buffer(128)))'" >own_way
    torchrun collsight check -o run -e 64 --collectives all_reduce
    NCCL_COMM_ID=10.77.1.2:4000 torchrun collsight bench --nccl-tests -b 64 -e 64 --json >bench.json)sh"),
      "--routed");
  EXPECT_EQ(scratch.read("own_way"), "2\n") << outcome;
  EXPECT_EQ(saved("run/verdict.json")["pairs"]["hosts"], nlohmann::json({"node-a", "node-b", "node-c"}))
      << outcome;
  EXPECT_EQ(saved("bench.json")["series"][0]["wrong"], 0) << outcome;
}

TEST_F(Hosts, RankWithNoRouteToRankZeroSaysSoAndIsMissed) {
  run(kNcclOnHosts + std::string(R"sh(
    on node-c ip route delete default
    # A launcher would end rank 1 once the others have failed; here the hosts' end does.
    wait() { builtin wait $!; }
    torchrun collsight check -o local/run -e 64 --timeout 1)sh"),
      "--routed");
  EXPECT_THAT(outcome.err,
              testing::AllOf(HasSubstr("rank 2 did not come to port 29501 of node-a"),
                             testing::ContainsRegex("cannot reach rank 0 at .*Network is unreachable")));
}

TEST_F(Hosts, NcclRanksMeetUnderSlurmAcrossRoutedSubnets) {
  if (!has_slurm()) GTEST_SKIP() << "It needs root, and Debian's slurm-wlm.";
  run(kNcclOnHosts +
          std::string("srun -N 3 --ntasks-per-node 2 collsight check -o run -e 64 --collectives all_reduce"),
      "--routed $SOURCE/tests/hosts/slurm.sh");
  EXPECT_EQ(saved("run/verdict.json")["pairs"]["links"].size(), 30) << outcome;
}

}  // namespace
}  // namespace collsight::test
