// Gives each fuzz target its seeds, and every input that once broke it.
#include <gmock/gmock.h>

#include "base/files.hpp"
#include "fuzz/targets.hpp"
#include "support/shell.hpp"

namespace collsight::test {
namespace {

TEST(Replay, NoKeptInputBreaksItsTarget) {
  for (const fuzz::Target& target : fuzz::targets()) {
    const std::filesystem::path inputs = source("tests/fuzz/inputs") / target.name;
    ASSERT_FALSE(is_empty(inputs)) << inputs;
    for (const auto& entry : std::filesystem::directory_iterator(inputs)) {
      const Scratch scratch;
      EXPECT_NO_THROW(target.run(read_file(entry, Bytes{1} << 20U), scratch.path())) << entry;
    }
  }
}

}  // namespace
}  // namespace collsight::test
