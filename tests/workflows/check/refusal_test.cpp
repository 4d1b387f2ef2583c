// What `collsight check` refuses before any rank starts.
#include "workflows/check/rig.hpp"

namespace collsight::test {
namespace {

class Refusal : public Rig {
 protected:
  void expect_refusal(const std::string& script, const std::string& words) const {
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, 2) << script << '\n' << outcome;
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr(words), Not(HasSubstr("Starting")))) << script;
    EXPECT_EQ(outcome.out, "") << script;
  }
};

TEST_F(Refusal, UnusableNvidiaHardwareIsNeverAFallBack) {
  add_pci_device("0000:3b:00.0", "0x10de", "0x030200");
  expect_refusal("STAND_IN_GPUS=broken collsight check",
                 "(0000:3b:00.0) that cannot be used: cuInit: unsupported driver");
  expect_refusal("CUDA_VISIBLE_DEVICES= collsight check", "CUDA_VISIBLE_DEVICES=\"\"");
  EXPECT_THAT(run("collsight check --backend mpi --ranks 2 -e 64").out, HasSubstr("(GPUs not used)"));
}

TEST_F(Refusal, GpuWithoutNccl) {
  expect_refusal("STAND_IN_GPUS=1 collsight check --nccl-library missing.so", "no usable NCCL");
  expect_refusal("STAND_IN_GPUS=1 COLLSIGHT_NCCL_LIBRARY=$BUILD/tests/stand-ins/libcuda.so.1 collsight check",
                 "has no function ncclGetVersion");
}

TEST_F(Refusal, NcclWithoutAGpu) {
  expect_refusal("collsight check --backend nccl", "needs an NVIDIA GPU");
  expect_refusal("collsight check --share-gpu threads", "needs an NVIDIA GPU");
}

TEST_F(Refusal, FaultThatCannotHappen) {
  expect_refusal("collsight check --inject late-rank=4:5", "there is no rank 4");
  expect_refusal("collsight check --inject slow-link=1-9:5", "there is no rank 9");
  expect_refusal("collsight check --inject late-rank=1", "late-rank=1:20");
  expect_refusal("collsight check --inject late-rank=1:20000", "raise --timeout");
  expect_refusal("collsight check --inject starved-proxy=1", "only NCCL has proxy threads");
  expect_refusal("collsight check --inject slow-link=1:5 --level kernels", "--level steps");
}

TEST_F(Refusal, SweepThatCannotRun) {
  expect_refusal("collsight check --ranks 1", "--ranks");
  expect_refusal("collsight check --collectives broadcast", "cannot sweep");
  expect_refusal("collsight check -b 1M -e 1K", "--min-bytes");
  expect_refusal("collsight check -e 8 --collectives all_gather", "too small");
  expect_refusal("STAND_IN_GPUS=2 collsight check -e 1G", "do not fit in the 1 GiB of the GPU's memory");
  EXPECT_FALSE(std::filesystem::exists(scratch / "collsight-runs"));
}

TEST_F(Refusal, FolderThatIsNotChecksToUse) {
  scratch.write("site/report.html", "mine");
  expect_refusal("collsight check -o site", "would be replaced");
  EXPECT_EQ(scratch.read("site/report.html"), "mine");
  expect_refusal("collsight check -o site/report.html", "cannot make the folder");
  expect_refusal("mkdir busy; flock busy collsight check -o busy", "another collsight is running there");
}

TEST_F(Refusal, NoMpirun) { expect_refusal("PATH=$BUILD/bin collsight check", "install Open MPI"); }

}  // namespace
}  // namespace collsight::test
