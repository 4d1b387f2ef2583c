#include "launch/placement.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "launch/rank_variables.hpp"

namespace collsight::launch {
namespace {

Machine with_gpus(std::size_t gpus, int cpus = 64) {
  return {.hardware = std::vector<std::string>(gpus, "0000:0a:00.0"),
          .gpus = std::vector<Gpu>(gpus),
          .nccl = {.path = "libnccl.so.2"},
          .cpus = cpus};
}

TEST(Placement, EachOfSeveralGpusGetsARankWithNcclsOwnTransports) {
  const Placement placement = place_ranks({}, with_gpus(8), std::nullopt);
  EXPECT_EQ(placement.ranks, 8);
  EXPECT_FALSE(placement.sharing);
  EXPECT_EQ(nccl_process_variables(placement, 5).at("COLLSIGHT_DEVICE"), "5");
  EXPECT_FALSE(nccl_process_variables(placement, 5).contains("NCCL_HOSTID"));
  EXPECT_FALSE(job_variables(placement).contains("NCCL_IB_DISABLE"));
}

TEST(Placement, OneGpuIsSharedByAsManyThreadsAsTheCpusCarry) {
  EXPECT_EQ(place_ranks({}, with_gpus(1), std::nullopt).sharing, Sharing::threads);
  EXPECT_EQ(place_ranks({}, with_gpus(1), std::nullopt).ranks, 4);
  EXPECT_EQ(place_ranks({}, with_gpus(1, 4), std::nullopt).ranks, 2);
}

TEST(Placement, NcclThatThreadsCannotShareAGpuWithGetsProcesses) {
  Machine machine = with_gpus(1);
  machine.nccl.version = "2.22.3";
  EXPECT_EQ(place_ranks({}, machine, std::nullopt).sharing, Sharing::processes);
  EXPECT_THROW(place_ranks({.sharing = Sharing::threads}, machine, std::nullopt), Error);
  machine.nccl.version = "2.23.4";
  EXPECT_EQ(place_ranks({}, machine, std::nullopt).sharing, Sharing::threads);
}

TEST(Placement, MoreRanksThanGpusMustBeAskedToShare) {
  EXPECT_THROW(place_ranks({.ranks = 4}, with_gpus(2), std::nullopt), Error);
  const Placement placement =
      place_ranks({.ranks = 4, .sharing = Sharing::processes}, with_gpus(2), std::nullopt);
  EXPECT_EQ(nccl_process_variables(placement, 3).at("COLLSIGHT_DEVICE"), "0");
  EXPECT_EQ(nccl_process_variables(placement, 3).at("NCCL_HOSTID"), "rank3");
}

TEST(Placement, GpuWithoutNcclIsAnErrorUnlessMpiIsAskedFor) {
  Machine machine = with_gpus(1);
  machine.nccl = {.problem = "not found"};
  EXPECT_THROW(place_ranks({}, machine, std::nullopt), Error);
  EXPECT_EQ(place_ranks({.backend = BackendKind::mpi}, machine, std::nullopt).backend, BackendKind::mpi);
}

TEST(Placement, RanksThatSlurmBoundToAGpuEachDoNotShare) {
  Machine machine = with_gpus(8);
  machine.gpus.resize(1);
  const Launcher srun{
      .kind = LauncherKind::srun, .rank = 5, .ranks = 8, .local_rank = 5, .one_host = true, .local_ranks = 8};
  ::setenv("CUDA_VISIBLE_DEVICES", "0", 1);
  const Placement placement = place_ranks({}, machine, srun);
  ::unsetenv("CUDA_VISIBLE_DEVICES");
  EXPECT_FALSE(placement.sharing);
  EXPECT_EQ(nccl_process_variables(placement, 5).at("COLLSIGHT_DEVICE"), "0");
  EXPECT_EQ(place_ranks({}, machine, srun).sharing, Sharing::processes);
}

TEST(Placement, WishesThatContradictTheLauncherAreRefused) {
  const Launcher torchrun{.kind = LauncherKind::torchrun, .ranks = 16, .local_ranks = 8};
  EXPECT_NO_THROW(place_ranks({}, with_gpus(8), torchrun));
  EXPECT_THROW(place_ranks({.ranks = 8}, with_gpus(8), torchrun), Error);
  EXPECT_THROW(place_ranks({.sharing = Sharing::threads}, with_gpus(8), torchrun), Error);
  EXPECT_THROW(place_ranks({.sharing = Sharing::direct}, with_gpus(8), torchrun), Error);
  EXPECT_THROW(place_ranks({}, with_gpus(4), torchrun), Error);
  EXPECT_THROW(place_ranks({}, with_gpus(0), torchrun), Error);
}

}  // namespace
}  // namespace collsight::launch
