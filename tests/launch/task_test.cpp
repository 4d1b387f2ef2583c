#include "launch/task.hpp"

#include <gtest/gtest.h>

#include <optional>
#include <random>

namespace collsight::launch {
namespace {

struct Sample {
  static constexpr const char* kMode = "sample";
  std::filesystem::path path;
  std::vector<std::vector<Bytes>> matrix;
  std::optional<int> peer;
  Nanos time{};
  double share = 0;

  bool operator==(const Sample&) const = default;
};
COLLSIGHT_TASK_MEMBERS(Sample, path, matrix, peer, time, share)

TEST(Task, NamesItsModeAndItsMembers) {
  EXPECT_EQ(json_line(encoded(Sample{"a b", {{1}, {}}, std::nullopt, Nanos{5}, 0.5})),
            R"({"mode":"sample","path":"a b","matrix":[[1],[]],"peer":null,"time":5,"share":0.5})"
            "\n");
}

TEST(Task, AnyBytesAndNumbersComeBackAsTheyWere) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string name(random() % 6, ' ');
    for (char& letter : name) letter = static_cast<char>(random());
    const Sample sample{name,
                        {{random(), random()}},
                        static_cast<int>(random()),
                        round == 0 ? Nanos::max() : Nanos{random() >> 1U},
                        std::generate_canonical<double, 53>(random)};
    EXPECT_TRUE(decoded<Sample>(parse_json(json_line(encoded(sample)))) == sample) << round;
  }
}

}  // namespace
}  // namespace collsight::launch
