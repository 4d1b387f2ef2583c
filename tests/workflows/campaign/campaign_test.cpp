// `collsight bench --campaign`.
#include "model/cost_table.hpp"
#include "workflows/check/rig.hpp"

namespace collsight::test {
namespace {

using testing::ElementsAre;

class Campaign : public Rig {
 protected:
  [[nodiscard]] Outcome dry_run(const std::string& variables, const std::string& options = "") const {
    return run("unset SLURM_JOB_ID SLURM_JOB_NUM_NODES; " + variables +
               " collsight bench --campaign --dry-run " + options);
  }
  [[nodiscard]] std::vector<int> groups(const std::string& variables) const {
    const nlohmann::json plan =
        nlohmann::json::parse(dry_run("NODE_RANK=0 MASTER_ADDR=head " + variables, "--json").out);
    std::vector<int> sizes;
    for (const nlohmann::json& group : plan.at("groups")) sizes.push_back(group.at("num_devices"));
    return sizes;
  }
};

TEST_F(Campaign, GroupsRunFromTwoNodesUpToTheWorld) {
  EXPECT_THAT(groups("NNODES=64"), ElementsAre(32, 64, 128, 256, 384, 512, 768, 1024));
  EXPECT_THAT(groups("NNODES=2"), ElementsAre(32));
  EXPECT_EQ(groups("NNODES=512 NPROC=8").back(), 4096);
  EXPECT_THAT(groups(""), ElementsAre(16, 8, 4, 2));
}

TEST_F(Campaign, DryRunShowsEachRoundsCommandAndWritesNothing) {
  const Outcome outcome = dry_run("NNODES=2 NODE_RANK=1 MASTER_ADDR=head MASTER_PORT=4000 QUICK=1",
                                  "--output-dir 'my tables' -w 3");
  for (const char* port : {"4001", "4002", "4003"}) {
    EXPECT_THAT(
        outcome.out,
        HasSubstr(std::string("torchrun --nnodes=2 --node_rank=1 --master_addr=head --master_port=") + port));
  }
  EXPECT_THAT(outcome.out,
              testing::AllOf(HasSubstr("--ops all_gather,reduce_scatter"), HasSubstr("--topology-tier 0"),
                             HasSubstr("1024,65536,1048576,16777216,268435456 "),
                             HasSubstr("my tables' --resume --warmup_iters 3")));
  EXPECT_FALSE(std::filesystem::exists(scratch / "my tables"));
  EXPECT_THAT(dry_run("SLURM_JOB_ID=7 SLURM_JOB_NUM_NODES=4 NPROC=8").out,
              HasSubstr("srun --nodes=4 --ntasks=32 --ntasks-per-node=8"));
}

TEST_F(Campaign, EmptyPlanIsRefusedWithTheWorldsSize) {
  const Outcome outcome = dry_run("NNODES=2 NPROC=4 NODE_RANK=0 MASTER_ADDR=head", "--grid-shape 48 8 2");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("the world has 8 ranks"));
  EXPECT_THAT(dry_run("NNODES=2 NODE_RANK=0").err, HasSubstr("MASTER_ADDR"));
  EXPECT_THAT(dry_run("NNODES=two").err, HasSubstr("NNODES is \"two\""));
}

TEST_F(Campaign, FailedRoundStopsNoOtherAndIsAllThatARerunMeasures) {
  scratch.write("bin/mpirun",
                "#!/bin/bash\necho >>calls\n[[ -e broken && $* == *all_gather* ]] && exit 7\n"
                "PATH=${PATH#*:} exec mpirun \"$@\"\n");
  const std::string campaign =
      R"sh(chmod +x bin/*; PATH=$PWD/bin:$PATH collsight bench --campaign --launcher mpirun \
    --launcher-args='--oversubscribe --mca plm_rsh_agent false --mca mpi_yield_when_idle 1' \
    --nproc-per-node 2 --bytes-grid 64 -n 6 --output-dir t)sh";
  const Outcome first = run("touch broken; " + campaign);
  EXPECT_EQ(first.status, 1) << first;
  EXPECT_THAT(first.out, HasSubstr("mpirun exited with status 7, with 2 rows missing"));
  const Outcome second = run("rm broken calls; " + campaign);
  EXPECT_EQ(second.status, 0) << second;
  EXPECT_EQ(scratch.read("calls"), "\n");
  EXPECT_EQ(read_cost_tables(scratch / "t").series.size(), 4);
}

TEST_F(Campaign, EachNodeRunsItsOwnRanksUnderTorchrun) {
  // One rank a node, with the variables that torchrun gives it.
  scratch.write("bin/torchrun", R"sh(#!/bin/bash
    while [[ $1 == --* ]]; do
      case $1 in
        --nnodes=*) export WORLD_SIZE=${1#*=};; --node_rank=*) export RANK=${1#*=};;
        --master_addr=*) export MASTER_ADDR=${1#*=};; --master_port=*) export MASTER_PORT=${1#*=};;
      esac
      shift
    done
    LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 exec "$@")sh");
  const Outcome outcome = run(R"sh(
    chmod +x bin/*; export PATH=$PWD/bin:$PATH STAND_IN_GPUS=1 NNODES=2 MASTER_ADDR=127.0.0.1
    node() {
      NCCL_HOSTID=node$1 NODE_RANK=$1 collsight bench --campaign --ops all_reduce --bytes-grid 64 --bench-mode event -n 6 -T 20 --output-dir "t$1"
    }
    node 1 & node 0 && wait $!; status=$?; cat t*/logs/*; exit $status)sh");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(scratch.read("t0/hcom_allReduce_.csv"), HasSubstr("\n64,2,DT_BF16,0,"));
}

}  // namespace
}  // namespace collsight::test
