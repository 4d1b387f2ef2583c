#include "base/input.hpp"

#include <gmock/gmock.h>

#include <random>

#include "base/error.hpp"
#include "support/shell.hpp"

namespace collsight {
namespace {

class Compressed : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    ASSERT_EQ(scratch.run(fmt::format("seq 100000 >plain && {} <plain >packed", GetParam())).status, 0);
    plain = scratch.read("plain");
    packed = scratch.read("packed");
  }

  test::Scratch scratch;
  std::string plain;
  std::string packed;
};

TEST_P(Compressed, DamageIsNeverReadAsOtherText) {
  std::mt19937 random(3);  // NOLINT(cert-msc51-cpp,cert-msc32-c)
  for (int trial = 0; trial < 20; ++trial) {
    std::string damaged = packed;
    damaged[16 + random() % (damaged.size() - 16)] ^= 1;
    scratch.write("damaged", damaged);
    try {
      Input input(scratch / "damaged");
      EXPECT_TRUE(input.read_all(1 << 24) == plain || input.cut_short()) << trial;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("damaged: is "));
    }
  }
}

TEST_P(Compressed, JoinedFilesReadAsOne) {
  scratch.write("twice", packed + packed);
  EXPECT_TRUE(Input(scratch / "twice").read_all(1 << 24) == plain + plain);
}

TEST_P(Compressed, AFileThatIsCutShortGivesItsBeginning) {
  scratch.write("cut", packed.substr(0, packed.size() * 3 / 4));
  Input input(scratch / "cut");
  const std::string text = input.read_all(1 << 24);
  EXPECT_TRUE(input.cut_short());
  EXPECT_TRUE(plain.starts_with(text));
  EXPECT_GT(text.size(), plain.size() / 3);
}

INSTANTIATE_TEST_SUITE_P(Input, Compressed, testing::Values("gzip", "zstd", "xz", "bzip2 -1"));

}  // namespace
}  // namespace collsight
