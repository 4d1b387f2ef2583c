#include "worker/data_check.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

#include "worker/numbers.hpp"

namespace collsight::bench {
namespace {

/// Only buffers: the test itself plays the collective.
struct Buffers final : Backend {
  Buffers(int own, int all, Bytes size) : own(own), all(all), input(size), output(size) {}

  [[nodiscard]] int rank() const override { return own; }
  [[nodiscard]] int ranks() const override { return all; }
  void fill(const Region& region, std::span<const std::byte> pattern) override {
    for (Bytes done = 0; done < region.size; done += pattern.size()) {
      std::memcpy(&(region.buffer == Buffer::input ? input : output).at(region.offset + done), pattern.data(),
                  std::min(pattern.size(), region.size - done));
    }
  }
  void read(Buffer /*buffer*/, Bytes offset, std::span<std::byte> bytes) override {
    std::memcpy(bytes.data(), &output.at(offset), bytes.size());
  }
  [[nodiscard]] std::map<std::string, std::string> describe() const override { return {}; }
  std::unique_ptr<Backend> split(std::optional<int> /*group*/, int /*place*/) override { return {}; }
  void reserve(Bytes /*size*/, Memory /*memory*/) override {}
  void launch_together(std::span<const Call> /*calls*/) override {}
  std::function<void()> capture(const std::function<void()>& launches) override { return launches; }
  void wait() override {}
  void mark() override {}
  std::vector<Nanos> take_times() override { return {}; }
  std::vector<Nanos> take_kernel_times() override { return {}; }
  void align() override {}
  std::vector<double> gather(std::span<const double> /*values*/) override { return {}; }
  void abort() override {}

  int own;
  int all;
  std::vector<std::byte> input;
  std::vector<std::byte> output;
};

std::span<float> floats_in(std::vector<std::byte>& bytes) {
  return {reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float)};
}

/// A collective by its definition, with the last rank's result and check.
class Played {
 public:
  Played(Collective collective, int ranks, Bytes size) : call(call_of_size(collective, size, ranks)) {
    for (int rank = 0; rank < ranks; ++rank) check.emplace(all_.emplace_back(rank, ranks, size), size);
    const bool sums = collective == Collective::all_reduce || collective == Collective::reduce_scatter;
    const bool own_share = collective == Collective::reduce_scatter || collective == Collective::all_to_all;
    const std::size_t from = own_share ? call.count * (all_.size() - 1) : 0;
    result = floats_in(all_.back().output).first(sums ? call.count : call.count * all_.size());
    for (std::size_t source = 0; source < all_.size(); ++source) {
      const float* input = floats_in(all_[source].input).data();
      float* output = result.data() + (sums ? 0 : source * call.count);
      for (std::size_t at = 0; at < call.count; ++at) output[at] += input[from + at];
    }
  }

  Call call;
  std::optional<DataCheck> check;
  std::span<float> result;

 private:
  std::deque<Buffers> all_;
};

class EachCollective : public testing::TestWithParam<Collective> {};

TEST_P(EachCollective, RightResultPassesAndAnyOneWrongElementIsFound) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 12; ++trial) {
    // The first is larger than the pieces in which results are read.
    const Bytes size = trial == 0 ? 9'000'004 : 64 + random() % 100'000;
    Played played(GetParam(), trial == 0 ? 2 : static_cast<int>(2 + random() % 7), size);
    ASSERT_EQ(played.check->verify(played.call).elements, 0) << size;

    const std::size_t spoilt = trial < 2 ? played.result.size() - 1 : random() % played.result.size();
    played.result[spoilt] = trial % 2 == 0 ? NAN : std::nextafter(played.result[spoilt], 0.0F);
    const WrongResult wrong = played.check->verify(played.call);
    EXPECT_EQ(wrong.elements, 1) << size;
    EXPECT_EQ(wrong.first, spoilt) << size;
  }
}

TEST_P(EachCollective, ClearedResultIsWhollyWrong) {
  Played played(GetParam(), 3, 60'000);
  played.check->clear(played.call);
  EXPECT_EQ(played.check->verify(played.call).elements, played.result.size());
}

TEST_P(EachCollective, PiecesInEachOthersPlaceAreFound) {
  Played played(GetParam(), 4, 1U << 20U);
  const std::size_t half = played.result.size() / 2;
  std::ranges::swap_ranges(played.result.first(half), played.result.last(half));
  EXPECT_GT(played.check->verify(played.call).elements, half);
}

INSTANTIATE_TEST_SUITE_P(DataCheck, EachCollective,
                         testing::Values(Collective::all_reduce, Collective::all_gather,
                                         Collective::reduce_scatter, Collective::all_to_all),
                         [](const auto& info) { return std::string(name(info.param)); });

TEST(DataCheck, NamesTheSenderOnlyIfAllWrongElementsAreItsOwn) {
  Played played(Collective::all_to_all, 4, 4096);
  played.result[2 * played.call.count] = 0;
  EXPECT_EQ(played.check->verify(played.call).source, 2);
  played.result[3 * played.call.count] = 0;
  EXPECT_EQ(played.check->verify(played.call).source, std::nullopt);
}

}  // namespace
}  // namespace collsight::bench
