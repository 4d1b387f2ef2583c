// The default level on real NCCL, where there is a GPU, PyTorch and py-spy.
#include "probes/nccl/replayed.hpp"

namespace collsight::test {
namespace {

class RealJob : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (scratch.run("nvidia-smi -L && command -v py-spy && python3 -c 'import torch'").status != 0)
      GTEST_SKIP() << "no GPU, no PyTorch or no py-spy";
  }

  std::string why(const std::string& fault) {
    return scratch
        .run(fmt::format("collsight record -o {1} -- python3 $SOURCE/tests/probes/nccl/gpu_job.py {0} {1}\n"
                         "collsight why --json {1}",
                         GetParam(), fault))
        .out;
  }

  Scratch scratch;
};

TEST_P(RealJob, ALateRankIsNamedWithItsLine) {
  EXPECT_THAT(why("late"), testing::ContainsRegex("Rank 2 .* is late.* late in `wait_for_input`"));
}

TEST_P(RealJob, AStuckRankIsNamedWithItsLine) {
  EXPECT_THAT(why("stuck"), testing::ContainsRegex("wait for rank 2 .* stuck in `wait_for_input`"));
}

INSTANTIATE_TEST_SUITE_P(OnGpu, RealJob, testing::Values("experts", "decode"));

}  // namespace
}  // namespace collsight::test
